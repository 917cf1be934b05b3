// The owner's own plans for capacity: scheduled actions and predictive scaling. The target keeps track of both.

import { milliseconds } from "../api/duration.ts";
import { type Why, why } from "../api/reasons.ts";
import type { ScheduledRaise } from "../api/scheduled-scaling.ts";
import { isoTime } from "../api/time.ts";
import type { DecisionInput, ServiceInstance } from "../cycle/input.ts";
import { type Plan, plannedDemand } from "./schedule.ts";
import type { Source } from "./source.ts";

function raising({ name, at, min }: ScheduledRaise): Why {
  return why("ScheduledScaling", `The scheduled action ${name} raises its minimum to ${min} at ${isoTime(at)}.`);
}

function plans({ state }: ServiceInstance, { claim, now }: DecisionInput): Plan | undefined {
  // A raise says that demand is expected, so all of `sleep.after` follows it.
  const raises = [state.lastRaise, state.nextRaise].flatMap((raise) =>
    raise ? { from: raise.at, to: raise.at + milliseconds(claim.spec.sleep.after), cause: raising(raise) } : [],
  );
  const forecast = (state.startedByForecast ? (state.discovery?.forecast ?? []) : []).map((span) => ({
    ...span,
    cause: why("PredictiveScaling", `Its predictive scaling policy wants tasks until ${isoTime(span.to)}.`),
  }));
  return [...raises, ...forecast].filter(({ to }) => now < to).sort((one, other) => one.from - other.from)[0];
}

/** The service is ready, and its scaling resumed, before its autoscaler adds tasks. */
export const plannedScaling: Source = { cost: "free", ...plannedDemand(plans) };
