import type { ScalingView, ServiceView } from "../../api/observed.ts";
import type { OwnersCount } from "../../api/route.ts";
import type { Saved, Suspension } from "../../api/state.ts";
import { MINUTE, SECOND } from "../../api/time.ts";

// Just after a count of zero, a target can still show as healthy while ECS is about to deregister it.
export const DEREGISTRATION_SHOWS_MS = MINUTE;

export const ALL_SUSPENDED: Suspension = { scaleIn: true, scaleOut: true, scheduled: true };

/** It has a maximum only where a missed scheduled action would have set one. */
export type ScalingSettings = NonNullable<Saved["scaling"]> & { max?: number };

export function sameSettings(one: ScalingSettings, other: ScalingSettings): boolean {
  const flags = ["scaleIn", "scaleOut", "scheduled"] as const;
  const sameMaximum = (one.max ?? other.max) === (other.max ?? one.max);
  return one.min === other.min && sameMaximum && flags.every((flag) => one.suspended[flag] === other.suspended[flag]);
}

export function isSuspendedAtZero(scaling: ScalingSettings): boolean {
  return sameSettings(scaling, { min: 0, suspended: ALL_SUSPENDED });
}

/** Whether a count of 0 is what the owner wants: they have asked for it since then, or allow no task at all. */
export function isSwitchedOff(
  scaling: ScalingView | undefined,
  asked: OwnersCount | undefined,
  since: number,
): boolean {
  return scaling?.max === 0 || (asked?.count === 0 && asked.at + SECOND > since);
}

/** The maximum that a missed scheduled action would have set, unless the owner has since set the range or resumed the schedule. */
export function scheduledMaximum(saved: Saved | undefined, current: ScalingView | undefined): number | undefined {
  const { max, maxBefore } = saved?.schedule ?? {};
  const untouched = current?.suspended.scheduled && current.max === maxBefore && current.min <= (max ?? 0);
  return untouched ? max : undefined;
}

/** The saved count, within a maximum that the owner or their schedule may have lowered since. */
export function countToRestore(saved: Saved, scaling: ScalingView | undefined): number {
  return Math.max(
    1,
    Math.min(saved.desiredCount, scheduledMaximum(saved, scaling) ?? scaling?.max ?? saved.desiredCount),
  );
}

/** Undoes only what is still as ebb left it, so a floor that the owner set meanwhile stays. */
export function scalingToRestore(saved: Saved, current: ScalingView | undefined): ScalingSettings | undefined {
  if (!saved.scaling || !current) return undefined;
  const { min, suspended } = saved.scaling;
  const max = scheduledMaximum(saved, current);
  const restored = {
    min: current.min === 0 ? Math.min(min, max ?? current.max) : current.min,
    ...(max !== undefined && { max }),
    suspended: {
      scaleIn: current.suspended.scaleIn && suspended.scaleIn,
      scaleOut: current.suspended.scaleOut && suspended.scaleOut,
      scheduled: current.suspended.scheduled && suspended.scheduled,
    },
  };
  return sameSettings(restored, current) ? undefined : restored;
}

/** What is still to be put back. A count that somebody else has set stays. */
export function restoreSteps(
  saved: Saved,
  service: ServiceView,
  scaling: ScalingView | undefined,
): { count: number | undefined; scaling: ScalingSettings | undefined } {
  const switchedOff = scheduledMaximum(saved, scaling) === 0;
  return {
    count: service.desiredCount === 0 && !switchedOff ? countToRestore(saved, scaling) : undefined,
    scaling: scalingToRestore(saved, scaling),
  };
}

export function describeSuspension(suspended: Suspension): string {
  const names = { scaleIn: "scale-in", scaleOut: "scale-out", scheduled: "scheduled scaling" };
  const flags = (["scaleIn", "scaleOut", "scheduled"] as const).filter((flag) => suspended[flag]);
  return `${flags.map((flag) => names[flag]).join(", ") || "nothing"} suspended`;
}
