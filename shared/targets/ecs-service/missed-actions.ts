// A sleep suspends scheduled scaling, and AWS does not make up for the actions that it skips. Whoever wakes the service does.

import type { ServiceName } from "../../api/names.ts";
import { known, type ScalingView } from "../../api/observed.ts";
import type { ScheduledAction } from "../../api/scheduled-scaling.ts";
import type { Saved } from "../../api/state.ts";
import { SECOND } from "../../api/time.ts";
import type { AppScaling } from "../../aws/apis.ts";
import { attempt } from "../../aws/attempt.ts";
import { describeScheduledActions } from "../../aws/scaling.ts";
import { scheduledMaximum } from "./scaling.ts";
import { lastRun, nextRun } from "./schedule-times.ts";

// An action that comes due while a wake is resuming the schedule would be missed by both, so the wake takes it early.
const EARLY_MS = 30 * SECOND;

export interface Range {
  min: number;
  max: number;
}

/** One run of an action, with the range before and after it. */
export interface Run {
  action: ScheduledAction;
  at: number;
  before: Range;
  after: Range;
}

/** Switching the service off early would fail requests. */
export function earlyMs({ max }: ScheduledAction): number {
  return max === 0 ? 0 : EARLY_MS;
}

/** AWS refuses an action that would put the minimum above the maximum. */
function played(
  actions: readonly ScheduledAction[],
  range: Range,
  timeOf: (action: ScheduledAction) => number | undefined,
): Run[] {
  const due = actions.flatMap((action) => {
    const at = timeOf(action);
    return at === undefined ? [] : { action, at };
  });
  const runs: Run[] = [];
  for (const { action, at } of due.sort((one, other) => one.at - other.at)) {
    const before = runs.at(-1)?.after ?? range;
    const after = { min: action.min ?? before.min, max: action.max ?? before.max };
    runs.push({ action, at, before, after: after.min > after.max ? before : after });
  }
  return runs;
}

/** Each action's next run, in order. */
export function comingRuns(actions: readonly ScheduledAction[], range: Range, now: number): Run[] {
  return played(actions, range, (action) => nextRun(action, now + earlyMs(action)));
}

/** The range that a wake would leave. Undefined if the owner had suspended the schedule, or ebb has not. */
export function savedRange(saved: Saved, current: ScalingView): Range | undefined {
  if (!saved.scaling || saved.scaling.suspended.scheduled) return undefined;
  return { min: saved.scaling.min, max: scheduledMaximum(saved, current) ?? current.max };
}

/** The last run of each action that `saved` does not yet account for, in order. */
export function missedRuns(
  saved: Saved,
  current: ScalingView,
  actions: readonly ScheduledAction[],
  now: number,
): Run[] {
  const range = savedRange(saved, current);
  const missed = (action: ScheduledAction): number | undefined => {
    const at = lastRun(action, now + earlyMs(action));
    // Without `asOf`, the service had no action when its sleep began.
    return at !== undefined && at > (saved.schedule?.asOf ?? 0) ? at : undefined;
  };
  return range ? played(actions, range, missed) : [];
}

export function afterRuns(saved: Saved, current: ScalingView, runs: readonly Run[], now: number): Saved {
  const last = runs.at(-1);
  if (!last || !saved.scaling) return saved;
  const { min, max } = last.after;
  const maximum = max !== current.max && { max, maxBefore: current.max };
  // A run that was taken early is taken again, in case one that switches the service off comes before it.
  const asOf = Math.min(last.at, now);
  return { ...saved, scaling: { ...saved.scaling, min }, schedule: { asOf, ...maximum } };
}

/** For a wake without the hub. It goes ahead with what was saved if the schedule cannot be read. */
export async function withMissedActions(
  api: AppScaling,
  { scaling, ...name }: ServiceName & { scaling: ScalingView | undefined },
  saved: Saved,
  now: number,
): Promise<Saved> {
  if (!scaling || !savedRange(saved, scaling)) return saved;
  const actions = known(await attempt(describeScheduledActions(api, name))) ?? [];
  return afterRuns(saved, scaling, missedRuns(saved, scaling, actions, now), now);
}
