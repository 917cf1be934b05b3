// What ebb keeps of a scalable target's scheduled actions and predictive scaling.

import * as z from "zod";

const time = z.number();

const scheduledActionSchema = z.object({
  name: z.string(),
  /** An `at`, `rate` or `cron` expression. */
  schedule: z.string(),
  timeZone: z.string().optional(),
  createdAt: time,
  startsAt: time.optional(),
  endsAt: time.optional(),
  min: z.int().optional(),
  max: z.int().optional(),
});

const spanSchema = z.object({ from: time, to: time });

/** Its part of a discovery. */
export const plannedScalingFields = {
  scheduledActions: z.array(scheduledActionSchema).optional(),
  /** When a predictive scaling policy wants tasks. It is missing unless such a policy may scale. */
  forecast: z.array(spanSchema).optional(),
};

/** Its part of what a sleep saves. The saved minimum is the one that the scheduled actions up to `asOf` would have left. */
export const savedScheduleSchema = z.object({
  asOf: time,
  /** The maximum that they would have left, and the one that it replaces. Any other is the owner's, and newer. */
  max: z.int().min(0).optional(),
  maxBefore: z.int().optional(),
});

const raiseSchema = z.object({ name: z.string(), at: time, min: z.int() });

/** Its part of a service's state. */
export const scalingStateFields = {
  /** The scheduled actions that last raised the minimum, and that will do so next. */
  lastRaise: raiseSchema.optional(),
  nextRaise: raiseSchema.optional(),
  /** Predictive scaling has started it during a sleep, so suspending scale-out does not hold that policy back. */
  startedByForecast: z.boolean().optional(),
};

export type ScheduledAction = z.output<typeof scheduledActionSchema>;
export type ScheduledRaise = z.output<typeof raiseSchema>;
export type Span = z.output<typeof spanSchema>;
