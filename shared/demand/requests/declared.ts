// Without access logs, only its declared rate can tell a monitor from a person. So that rate is taken from the counts
// only where they have kept up with it for some time, and with no request to spare.

import type { Probe } from "../../api/claim.ts";
import { sum } from "../../api/collections.ts";

const LEAST_MINUTES = 10;
const LEAST_CALLS = 3;
const MOST_MINUTES = 24 * 60;

function longestPeriod(probes: readonly Probe[]): number {
  return Math.ceil(1 / Math.min(...probes.map(({ requestsPerMinute }) => requestsPerMinute)));
}

/** For how long the counts must keep up with the monitors' rate. */
export function minutesToTrust(probes: readonly Probe[]): number {
  return Math.min(MOST_MINUTES, Math.max(LEAST_MINUTES, LEAST_CALLS * longestPeriod(probes)));
}

/** The counts less the monitors' calls. The minutes from `complete` on may not show all their requests yet. */
export function withoutMonitors(counts: readonly number[], probes: readonly Probe[], complete: number): number[] {
  const span = minutesToTrust(probes);
  const before = [0];
  for (const count of counts) before.push(count + (before.at(-1) ?? 0));
  const between = (from: number, to: number): number => (before[to] ?? 0) - (before[from] ?? 0);
  // The fewest calls in so many minutes.
  const fewest = Array.from({ length: span + 1 }, (_, minutes) =>
    sum(probes, ({ requestsPerMinute }) => Math.floor(requestsPerMinute * minutes + 1e-9)),
  );
  const due = (minutes: number): number => fewest[minutes] ?? 0;
  // A call may be a moment late.
  const fallsShort = (from: number, to: number): boolean =>
    between(from, to) < Math.max(due(to - from) - probes.length, due(to - from - 1));

  const keptUp = new Uint8Array(counts.length);
  for (let [end, start, marked] = [1, 0, 0]; end <= complete; end++) {
    for (let from = Math.max(start, end - span); from < end; from++) if (fallsShort(from, end)) start = from + 1;
    if (end - start < span) continue;
    keptUp.fill(1, Math.max(start, marked), end === complete ? counts.length : end);
    marked = end;
  }

  // A call that is early or late leaves a gap beside it, and a person's request does not.
  const reach = Math.min(span, Math.max(3, longestPeriod(probes) + 1));
  return counts.map((count, minute) => {
    let beyond = count;
    for (let from = Math.max(0, minute + 1 - reach); keptUp[minute] && beyond > 0 && from <= minute; from++) {
      const last = Math.min(from + reach, minute < complete ? complete : counts.length);
      for (let to = minute + 1; to <= last; to++) beyond = Math.min(beyond, between(from, to) - due(to - from));
    }
    return Math.max(0, beyond);
  });
}
