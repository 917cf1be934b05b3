import { claimId, ignoresSome } from "../../api/claim.ts";
import { sum } from "../../api/collections.ts";
import { findSpoke } from "../../api/config.ts";
import type { ClaimRecord } from "../../api/state.ts";
import { HOUR, MINUTE } from "../../api/time.ts";
import { readServiceHistory } from "../../aws/service-history.ts";
import { directSources, wakerSources } from "../../demand/requests/alarms.ts";
import { logPrice } from "../prices.ts";
import { hoursWithin } from "../sleeps.ts";
import { type RequestCostQuery, stepFor } from "./request-cost.ts";
import type { Entry } from "./totals.ts";

/** What the entries for a claim's own requests cost, in the access logs that ebb reads for it now. */
export async function logCost(
  { claim, spokes }: ClaimRecord,
  { installation, config, prices, range }: RequestCostQuery,
): Promise<Entry[]> {
  const claimed = { ...range, from: Math.max(range.from, Date.parse(claim.metadata.creationTimestamp ?? "") || 0) };
  const stepMs = stepFor(installation.clock.now() - claimed.from);
  const from = Math.floor(claimed.from / stepMs) * stepMs;
  const steps = Math.ceil((claimed.to - from) / stepMs);
  const entries: Entry[] = [];
  for (const { name, discovery } of ignoresSome(claim.spec) && steps > 0 ? spokes : []) {
    const spoke = findSpoke(config, name);
    if (!spoke || !discovery?.accessLogs?.length) continue;
    const query = { from, steps, stepMs, direct: directSources(discovery), viaWaker: wakerSources(discovery) };
    const { direct, viaWaker } = await readServiceHistory(installation.access(spoke, "auditor").cloudWatch, query);
    const requests = sum([...direct.entries(), ...viaWaker.entries()], ([step, perMinute]) => {
      const span = { from: from + step * stepMs, to: from + (step + 1) * stepMs };
      return (perMinute * hoursWithin(span, claimed) * HOUR) / MINUTE;
    });
    entries.push({ claim: claimId(claim), spoke: name, costs: { accessLogs: logPrice(prices, requests) } });
  }
  return entries;
}
