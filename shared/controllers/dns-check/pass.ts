import type { ClaimSpec } from "../../api/claim.ts";
import { findSpoke, type SpokeConfig } from "../../api/config.ts";
import type { DnsScan } from "../../api/dns-scan.ts";
import { describeError } from "../../api/errors.ts";
import type { DnsCheckRecord, ServiceState } from "../../api/state.ts";
import { type Clock, HOUR, MINUTE, SECOND } from "../../api/time.ts";
import type { SpokeApis } from "../../aws/apis.ts";
import { advanceDnsScan, newDnsScan } from "../../aws/dns-scan.ts";
import { isOutage, isThrottle } from "../../aws/failures.ts";
import { withTimer } from "../../cycle/step.ts";
import { copiedBindings } from "../../fronts/waker/preflight.ts";
import type { Pass } from "../runtime/pass.ts";
import type { DnsCheckWork } from "../runtime/work.ts";

const RECHECK_MS = HOUR;
const RETRY_MS = 5 * MINUTE;
// The rest of the batch waits for this pass, and would be delivered again if the function timed out.
const PASS_MS = 15 * SECOND;
// Route 53 takes five calls a second from a whole account. This leaves four of them to its owners.
const DNS_PAGES_PER_PASS = 5;
const PAUSE_MS = 5 * SECOND;

type Findings = DnsCheckRecord["loadBalancers"];

function registeredNames(config: SpokeConfig): string {
  return config.loadBalancers.map(({ name }) => name).join(" ");
}

/** A waker in the service's own group keeps that healthy. Otherwise the scan matters only for a cover's firewall. */
export function needsDnsCheck({ spokes }: ClaimSpec, state: ServiceState): boolean {
  return copiedBindings(state).length > 0 || spokes.some(({ spillTo }) => spillTo.includes(state.name));
}

export function dnsCheckIsDue(last: DnsCheckRecord | undefined, config: SpokeConfig, now: number): boolean {
  return !last || now >= last.schedule.requeueAt || last.registered !== registeredNames(config);
}

function findingsOf({ loadBalancers }: DnsScan): Findings {
  return loadBalancers.map(({ arn, judgedBy, firewall }) => ({ arn, judgedBy, firewall }));
}

/** Runs a whole scan at once. This is for commands, which have no time limit. */
export async function scanDns(apis: SpokeApis, config: SpokeConfig): Promise<Findings> {
  let scan = newDnsScan(config, 0);
  while (scan.pages.length > 0) scan = await advanceDnsScan(apis, scan);
  return findingsOf(scan);
}

/** Advances the scan as far as one pass may. A page that fails or is too slow is left for the next pass. */
async function advance(apis: SpokeApis, from: DnsScan, clock: Clock): Promise<{ scan: DnsScan; error?: unknown }> {
  const deadline = clock.sleep(PASS_MS).then(() => undefined);
  let [scan, dnsPages] = [from, 0];
  try {
    for (let page = scan.pages[0]; page && dnsPages < DNS_PAGES_PER_PASS; page = scan.pages[0]) {
      if (page.of === "zones" || page.of === "records") dnsPages++;
      const next = await Promise.race([deadline, advanceDnsScan(apis, scan)]);
      if (!next) break;
      scan = next;
    }
    return { scan };
  } catch (error) {
    return { scan, error };
  }
}

/** A health check counts as soon as it is found, but only a complete scan can show that there is none. */
function withNewChecks(known: Findings, scan: DnsScan): Findings {
  const judged = findingsOf(scan).filter(({ judgedBy }) => judgedBy.length > 0);
  return known.map((each) => judged.find(({ arn }) => arn === each.arn) ?? each);
}

/** Finds the DNS health checks, accelerators and firewalls on a spoke's load balancers. It may take several passes. */
export async function dnsCheckPass(pass: Pass, works: readonly DnsCheckWork[]): Promise<DnsCheckRecord | undefined> {
  const { clock } = pass.hub;
  const config = findSpoke(pass.hub.config, works[0]?.spoke ?? "");
  const last = pass.record?.kind === "edge" ? pass.record : undefined;
  if (!config || !dnsCheckIsDue(last, config, clock.now())) return undefined;

  const record = { kind: "edge", spoke: config.name, registered: registeredNames(config) } as const;
  const from = (last?.registered === record.registered && last.scan) || newDnsScan(config, clock.now());
  const { scan, error } = await advance(pass.hub.access(config), from, clock);
  const now = clock.now();
  if (scan.pages.length === 0)
    return {
      ...record,
      checkedAt: scan.startedAt,
      loadBalancers: findingsOf(scan),
      schedule: { requeueAt: now + RECHECK_MS },
    };

  const unfinished = {
    ...record,
    checkedAt: last?.checkedAt,
    loadBalancers: withNewChecks(last?.loadBalancers ?? [], scan),
    error: error ? describeError(error) : undefined,
  };
  if (error && !isThrottle(error)) {
    // AWS may have refused the scan's saved token, so the scan starts again unless the error was an outage.
    return { ...unfinished, scan: isOutage(error) ? scan : undefined, schedule: { requeueAt: now + RETRY_MS } };
  }
  const reminder = { type: "edge", spoke: config.name, trigger: "timer" } as const;
  return { ...unfinished, scan, schedule: await pass.schedule([withTimer(now + PAUSE_MS)], reminder) };
}
