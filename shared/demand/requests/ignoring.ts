// Which of the requests that the load balancer counted are demand, for a claim with `ignore`, `probes` or `wake.on`.

import { type ClaimSpec, ignoresSome } from "../../api/claim.ts";
import { sum } from "../../api/collections.ts";
import { describeError } from "../../api/errors.ts";
import { ACCESS_LOG_PREFIX } from "../../api/ignore.ts";
import type { LoggedRequest, RequestHistory, Traffic, TrafficQuery } from "../../api/observed.ts";
import type { ServiceState } from "../../api/state.ts";
import { MINUTE } from "../../api/time.ts";
import type { SpokeReader } from "../../aws/reader.ts";
import type { DecisionInput, ServiceInstance } from "../../cycle/input.ts";
import { currentSleep } from "../../cycle/phases.ts";
import { withoutMonitors } from "./declared.ts";
import { type Sorted, sortedByLogs } from "./logged.ts";
import { LAG_MINUTES, METRIC_LAG_MS, probeAllowance, quietLimit, totals } from "./rates.ts";

// From the stop until the load balancer sends the tasks nothing new.
const DEREGISTERING_MS = MINUTE;

/** Whether the waker turns away requests that are no monitor's, so that its count says nothing of demand. */
export function turnsSomeAway(spec: ClaimSpec): boolean {
  return Boolean(spec.ignore?.length) || spec.wake.on === "Browser";
}

export function sortsRequests(spec: ClaimSpec): boolean {
  return ignoresSome(spec) || turnsSomeAway(spec);
}

/** From when the waker gets every request, and reports those that are demand. With a cover, the metrics judge the rate. */
function wakerAloneFrom({ cycle }: ServiceState): number | undefined {
  const stopped = cycle.phase === "Draining" || cycle.phase === "Asleep" ? cycle : undefined;
  if (stopped?.stop.is !== "confirmed" || stopped.sleep.cover) return undefined;
  return stopped.stop.confirmedAt + DEREGISTERING_MS;
}

/** Whether the metrics have yet to be read for the last requests that went straight to the tasks. */
export function lastDirectRequestsUnread(state: ServiceState): boolean {
  const from = wakerAloneFrom(state);
  return from !== undefined && (state.trafficCheck?.at ?? 0) < from + MINUTE + METRIC_LAG_MS;
}

function sortedWithout({ counts }: RequestHistory, { probes }: ClaimSpec): Sorted {
  const none = counts.map(() => 0);
  const used = probes.length > 0 ? withoutMonitors(counts, probes, counts.length - 1 - LAG_MINUTES) : counts;
  return { used, unlogged: none, awaited: none };
}

function readLogs(
  reader: SpokeReader,
  { state }: ServiceInstance,
  { claim: { spec }, now }: DecisionInput,
  { direct, viaWaker }: TrafficQuery,
  from: number,
): Promise<LoggedRequest[]> {
  const logGroups = state.discovery?.accessLogs ?? [];
  const groupArns = [...direct, ...viaWaker].map(({ groupArn }) => groupArn);
  // Adaptive learns from every minute, and in a sleep it matters when the requests came.
  const enough = spec.sleep.policy === "Fixed" && !currentSleep(state) ? quietLimit(spec, true) + 1 : Infinity;
  return reader.loggedTraffic({ logGroups, groupArns, from, now, spec, enough });
}

/** The service's traffic, with the part of it that is demand. Logs that cannot be read take nothing from it. */
export async function readSortedTraffic(
  reader: SpokeReader,
  service: ServiceInstance,
  input: DecisionInput,
  query: TrafficQuery,
): Promise<Traffic> {
  const { spec } = input.claim;
  const traffic = await reader.traffic(query);
  if (!sortsRequests(spec)) return traffic;
  const all = traffic.history ?? { start: traffic.start, counts: totals(traffic) };
  const firstUsed = all.counts.findIndex((count) => count > 0);
  const hasLogs = ignoresSome(spec) && Boolean(service.state.discovery?.accessLogs?.length);
  let logs: LoggedRequest[] = [];
  let logError: string | undefined;
  try {
    if (hasLogs && firstUsed >= 0)
      logs = await readLogs(reader, service, input, query, all.start + (firstUsed - 1) * MINUTE);
  } catch (error) {
    logError = describeError(error);
  }
  const byLogs = hasLogs && !logError && (logs.length > 0 || spec.probes.length === 0);
  const sorted = byLogs ? sortedByLogs(all, logs, input.now) : sortedWithout(all, spec);

  const alone = ((wakerAloneFrom(service.state) ?? Infinity) - all.start) / MINUTE;
  // Where the waker answers only monitors, far more than they send still shows that its report was lost.
  const flood = (minute: number): number =>
    turnsSomeAway(spec) ? 0 : Math.max(0, (all.counts[minute] ?? 0) - probeAllowance(spec, 1));
  const used = sorted.used.map((count, minute) => (minute < alone ? count : Math.min(count, flood(minute))));
  const open = (counts: number[]): number => sum(counts.slice(0, Math.max(0, Math.ceil(alone))), Number);
  return {
    ...traffic,
    ...(traffic.history && { history: { ...all, counts: used } }),
    sorted: {
      used: used.slice(-traffic.direct.length),
      unlogged: open(sorted.unlogged),
      awaited: open(sorted.awaited),
      logError,
    },
  };
}

export function ignoringWarnings({ state }: ServiceInstance, { claim: { spec } }: DecisionInput): string[] {
  const { bindings = [], accessLogs } = state.discovery ?? {};
  if (bindings.length === 0 || !sortsRequests(spec)) return [];
  if (bindings.every(({ settings }) => settings?.protocol.kind === "tcp")) {
    const unused = "ignore and wake.on have no effect behind a Network Load Balancer, which does not read requests.";
    return turnsSomeAway(spec) ? [`${unused} Remove them.`] : [];
  }
  if (!ignoresSome(spec) || accessLogs?.length) return [];
  const effect = spec.ignore?.length
    ? "ignored requests keep the service awake"
    : "a monitor keeps the service awake unless it calls at exactly its requestsPerMinute";
  const fix = `Deliver the load balancer's access logs to a CloudWatch log group under ${ACCESS_LOG_PREFIX}, as JSON.`;
  return [`ebb has found no access logs, so ${effect}. ${fix}`];
}
