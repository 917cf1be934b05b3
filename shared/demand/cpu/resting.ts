// The CPU that a service uses when it has nothing to do, learned from its own history.

import type { CpuSeries } from "../../api/hidden-work.ts";
import { DAY, MINUTE } from "../../api/time.ts";

export const HISTORY_MS = 14 * DAY;
export const HISTORY_STEP_MS = 5 * MINUTE;

// Only the latest time that it ran counts, so a new resting level is learned after so long. A longer job looks like one.
export const RUNNING_TIME_MS = 3 * DAY;
// A service that has computed ever since it was created has no lower level to show.
const YOUNG_MS = DAY;
const HIGHEST_WHILE_YOUNG = 50;
// A step in which tasks started or stopped can be lower than rest.
const OUTLIERS = 2;
const STEPS_PER_OUTLIER = 20;
// The metric is a mean over the tasks, and a job may run on only one.
const RISE_OF_ONE_TASK = 20;
const LEAST_RISE = 5;
const RISE_AS_SHARE = 0.5;
// Otherwise a monitor's one request a minute would explain any job that runs beside it.
const MOST_PER_REQUEST = 2;

interface Step {
  cpu: number;
  requests: number;
}

export interface CpuLevels {
  resting: number;
  /** The CPU above which it is doing more than resting and serving so many requests a minute. */
  limit(requestsPerMinute: number): number;
}

export function limitAbove(expected: number, tasks: number): number {
  return expected + Math.max(LEAST_RISE, RISE_OF_ONE_TASK / Math.max(1, tasks), expected * RISE_AS_SHARE);
}

function ranked(values: number[], rank: number): number {
  return Float64Array.from(values).sort()[Math.floor(rank)] ?? 0;
}

/** Other rates are served by other numbers of tasks, so they say little. The lower quartile leaves out jobs. */
function costOfRequest(steps: Step[], resting: number, rate: number): number {
  const costs = steps
    .filter(({ requests }) => requests >= rate / 8 && requests <= rate * 2)
    .map(({ cpu, requests }) => Math.max(0, cpu - resting) / requests);
  return Math.min(MOST_PER_REQUEST, ranked(costs, costs.length / 4));
}

export function learnLevels({ cpu, requestsPerMinute, stepMs }: CpuSeries, tasks: number): CpuLevels {
  const steps = cpu
    .flatMap((value, step) => (value > 0 ? { cpu: value, requests: requestsPerMinute[step] ?? 0 } : []))
    .slice(-RUNNING_TIME_MS / stepMs);
  const levels = steps.map((step) => step.cpu);
  const lowest = ranked(levels, Math.min(OUTLIERS, steps.length / STEPS_PER_OUTLIER));
  const resting = steps.length * stepMs < YOUNG_MS ? Math.min(lowest, HIGHEST_WHILE_YOUNG) : lowest;
  const costs = new Map<number, number>();
  return {
    resting,
    limit(requests) {
      if (requests <= 0) return limitAbove(resting, tasks);
      const rate = 2 ** Math.ceil(Math.log2(requests));
      const cost = costs.get(rate) ?? costOfRequest(steps, lowest, rate);
      costs.set(rate, cost);
      return limitAbove(resting + cost * requests, tasks);
    },
  };
}
