// In a target group that the waker has joined, CloudWatch counts the waker as a healthy target and its requests as the
// service's. No metric tells them apart, so this goes by when the service slept.

import { sum } from "../api/collections.ts";
import { HOUR } from "../api/time.ts";
import type { ServiceHistory } from "../aws/service-history.ts";
import { hoursWithin, type Span } from "./sleeps.ts";

/** While the waker was in front. */
export interface Fronted extends Span {
  /** The part in which no task served. */
  alone?: Span;
}

/**
 * Takes the waker out of `tasks`, and moves its requests from `direct` to `viaWaker`. A step that the waker shares with
 * tasks has as many as the nearest step without the waker, and the load balancer takes all targets in turn.
 */
export function withoutWaker(
  { direct, viaWaker, tasks: healthy }: ServiceHistory,
  { from, stepMs }: { from: number; stepMs: number },
  fronted: readonly Fronted[],
): ServiceHistory {
  const spanOf = (step: number): Span => ({ from: from + step * stepMs, to: from + (step + 1) * stepMs });
  const overlapping = healthy.map((_, step) => fronted.filter((each) => hoursWithin(each, spanOf(step)) > 0));
  const nearest = (steps: number[]): (number | undefined)[] => {
    let last: number | undefined;
    return steps.map((step) => {
      if (overlapping[step]?.length === 0) last = healthy[step];
      return last;
    });
  };
  const steps = [...healthy.keys()];
  const [before, after] = [nearest(steps), nearest(steps.toReversed()).toReversed()];

  const tasks = healthy.map((count, step) => {
    const [here = [], span] = [overlapping[step], spanOf(step)];
    if (here.length === 0) return count;
    const aloneShare = (sum(here, ({ alone }) => (alone ? hoursWithin(alone, span) : 0)) * HOUR) / stepMs;
    const waking = here.some(({ alone }) => alone && alone.to < span.to);
    const usual = (waking ? (after[step] ?? before[step]) : (before[step] ?? after[step])) ?? count;
    return Math.min(count, usual * Math.max(0, 1 - aloneShare));
  });
  const moved = direct.map((rate, step) => {
    const [count = 0, own = 0] = [healthy[step], tasks[step]];
    return count > 0 ? rate * (1 - own / count) : 0;
  });
  return {
    direct: direct.map((rate, step) => rate - (moved[step] ?? 0)),
    viaWaker: viaWaker.map((rate, step) => rate + (moved[step] ?? 0)),
    tasks,
  };
}
