import type { Sent } from "../../shared/api/access-log.ts";
import { type ClaimSpec, ignoresSome } from "../../shared/api/claim.ts";
import { sum } from "../../shared/api/collections.ts";
import { milliseconds } from "../../shared/api/duration.ts";
import { MINUTE, startOfMinute } from "../../shared/api/time.ts";
import { isAgent } from "../../shared/bots/agents.ts";
import { type HttpRequest, splitTarget } from "../cloud/http.ts";
import type { Workload } from "../workload.ts";
import { wakerGroups } from "./facts.ts";
import type { Origin } from "./history.ts";

const USUAL_METRIC_LAG_MS = 2 * MINUTE;
// docs/concepts.md: a spoke that spills wakes once three minutes out of six are above 1.5 times its threshold.
const RISE = { factor: 1.5, minutes: 3, outOf: 6 };

export interface Stop {
  spec: ClaimSpec;
  /** When ebb decided on the sleep. */
  decidedAt: number;
  /** Another spoke takes its requests. */
  covered: boolean;
  origin: Origin;
}

/** What docs/reference/claim.md says of `ignore`. Only the list of bots is shared with ebb. */
function isIgnored({ method, target, userAgent }: Sent, { ignore = [] }: ClaimSpec): boolean {
  const fits = (pattern: string, path: string): boolean => {
    // The lengths of the path's beginnings that the pattern so far can stand for.
    let ends = [0];
    for (const symbol of pattern)
      ends =
        symbol === "*"
          ? Array.from({ length: path.length + 1 }, (_, end) => end).filter((end) => end >= (ends[0] ?? Infinity))
          : ends.flatMap((end) => (path[end] === symbol ? end + 1 : []));
    return ends.includes(path.length);
  };
  return ignore.some(
    (entry) =>
      ["GET", "HEAD"].includes(method) &&
      (!entry.path || fits(entry.path, splitTarget(target)[0])) &&
      userAgent.toLowerCase().includes(entry.userAgent?.toLowerCase() ?? "") &&
      (entry.agents?.some((kind) => isAgent(kind, userAgent)) ?? true),
  );
}

function isMonitors({ method, target, userAgent }: Sent, { probes }: ClaimSpec): boolean {
  return probes.some(
    (probe) =>
      ["GET", "HEAD"].includes(method) &&
      probe.path === (probe.userAgent ? splitTarget(target)[0] : target) &&
      userAgent.toLowerCase().includes(probe.userAgent?.toLowerCase() ?? ""),
  );
}

/** Whether the claim has a sleeper turn this request away at once, and go on sleeping. */
export function wakesNothing({ method, target, headers }: HttpRequest, spec: ClaimSpec): boolean {
  const sent = { method, target, userAgent: headers["user-agent"]?.[0] ?? "" };
  return isIgnored(sent, spec) || (spec.wake.on === "Browser" && !headers["x-ebb-wake"]);
}

/** Counts the requests in whole minutes that were demand, by what each really was. */
function demandCounter(workload: Workload, spec: ClaimSpec): (from: number, to: number) => number {
  const { region, listener } = workload;
  const groups = [workload.group, ...wakerGroups(workload)];
  const series = groups.map((group) => region.elb.requestCount(listener.loadBalancer, group));
  return (from, to) => {
    const all = sum(series, (each) => each.actual(from, to));
    if (all === 0 || !ignoresSome(spec)) return all;
    const [start, end] = [startOfMinute(from), startOfMinute(to)];
    const kept = region.alb.counted.filter(({ at, group }) => at >= start && at < end && groups.includes(group));
    const bare = { method: "GET", target: "/", userAgent: "", copies: all - sum(kept, ({ copies }) => copies) };
    const wanted = [...kept, bare].filter((sent) => !isIgnored(sent, spec));
    const monitors = sum(wanted, (sent) => (isMonitors(sent, spec) ? sent.copies : 0));
    // Without logs, a monitor is known only by its rate.
    const declared = region.alb.accessLogs.has(listener.loadBalancer)
      ? Infinity
      : sum(spec.probes, ({ requestsPerMinute }) => Math.ceil((requestsPerMinute * (end - start)) / MINUTE) + 1);
    return sum(wanted, ({ copies }) => copies) - Math.min(monitors, declared);
  };
}

/** Rule 3: whether the service really had more requests than its claim allows, in minutes that CloudWatch could show. */
export function hadRequests(workload: Workload, { spec, decidedAt, covered, origin }: Stop): boolean {
  const requests = demandCounter(workload, spec);
  const threshold = covered ? spec.spill.belowRequestsPerMinute : 0;
  const lagMs = Math.max(USUAL_METRIC_LAG_MS, origin.metricLagMs);

  // Adaptive chooses its own timeout, unless it has a rate to judge.
  const minutes =
    spec.sleep.policy === "Fixed" || threshold > 0 ? Math.ceil(milliseconds(spec.sleep.after) / MINUTE) : 0;
  const unseenFrom = startOfMinute(decidedAt) - USUAL_METRIC_LAG_MS;
  const before = requests(unseenFrom - minutes * MINUTE, decidedAt - lagMs);
  if (before > 0 && before >= threshold * minutes) return true;

  const since: number[] = [];
  for (let minute = unseenFrom; minute + MINUTE <= origin.since - lagMs; minute += MINUTE)
    since.push(requests(minute, minute + MINUTE));
  if (threshold === 0) return since.some((count) => count > 0);
  const high = since.map((count) => count > RISE.factor * threshold);
  return high.some((_, first) => high.slice(first, first + RISE.outOf).filter(Boolean).length >= RISE.minutes);
}
