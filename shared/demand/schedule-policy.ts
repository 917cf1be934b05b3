// `sleep.policy: Schedule`. Outside its keepAwake windows a service sleeps whatever its traffic.

import type { ClaimSpec } from "../api/claim.ts";
import { milliseconds } from "../api/duration.ts";
import { type Reason, why } from "../api/reasons.ts";
import type { ServiceState } from "../api/state.ts";
import { isoTime, MINUTE } from "../api/time.ts";
import type { DecisionInput, ServiceInstance } from "../cycle/input.ts";
import { IDLE } from "../cycle/interfaces.ts";
import { currentSleep, currentWake, dryRunOf, isAsleep } from "../cycle/phases.ts";
import { ask, withTimer } from "../cycle/step.ts";
import { METRIC_LAG_MS } from "./requests/rates.ts";
import type { Source } from "./source.ts";

const OFF_HOURS = why("OutsideSchedule", "No keepAwake window is open.");
/** Each of these holds the service awake for as long as it needs to. */
const HOLD_IT: readonly Reason[] = [
  "KeepAwake",
  "Overridden",
  "Busy",
  "ScheduledScaling",
  "PredictiveScaling",
  "NeededByDependent",
  "EnvironmentInUse",
];
/** A dry run has no wake, and only its reason shows that a request ended it. */
const BY_REQUEST: readonly Reason[] = ["Demand", "TrafficRose"];

function isScheduled({ claim }: DecisionInput): boolean {
  return claim.spec.sleep.policy === "Schedule";
}

/** Open connections are traffic too, unless the claim itself asks for them to be counted. */
export function ignoresConnections({ sleep }: ClaimSpec): boolean {
  return sleep.policy === "Schedule" && sleep.cutConnections !== false && sleep.belowConnections === undefined;
}

/** Until when it stays awake outside its windows. */
export function awakeUntil({ wantedAt, lastDemandAt }: ServiceState, { sleep }: ClaimSpec): number {
  return (wantedAt ?? lastDemandAt) + milliseconds(sleep.after);
}

/** A request at the waker wakes the service for `sleep.after`. Those that follow it do not add to that. */
export const schedulePolicy: Source = {
  cost: "free",
  // Its windows wake it, and so does an operator.
  canWake: (_service, input) => isScheduled(input),

  evaluate({ state }, input) {
    if (!isScheduled(input)) return IDLE;
    const until = awakeUntil(state, input.claim.spec);
    if (currentSleep(state) || input.now >= until) return { is: "idle", explain: () => OFF_HOURS };
    const cause = why("InUse", `It was woken or enrolled lately, so it stays awake until ${isoTime(until)}.`);
    return { is: "active", ...cause, requeue: withTimer(until) };
  },

  track({ state, reports }, input) {
    if (!isScheduled(input)) return state.wantedAt === undefined ? state : { ...state, wantedAt: undefined };
    const { reason } = state.why;
    const woken = currentWake(state) ? !HOLD_IT.includes(reason) : BY_REQUEST.includes(reason);
    const wanted = woken || reports.some(({ cause }) => cause !== "Stream");
    return { ...state, wantedAt: wanted ? input.now : (state.wantedAt ?? state.lastDemandAt) };
  },
};

/** The service as if its sleep began once every request that a task took had been counted. Undefined while tasks run. */
function sinceTasksStopped(service: ServiceInstance): ServiceInstance | undefined {
  const { state } = service;
  const { cycle } = state;
  const stoppedAt = isAsleep(state) ? cycle.since : dryRunOf(state)?.startedAt;
  if (stoppedAt === undefined || !("sleep" in cycle)) return undefined;
  const sleep = { ...cycle.sleep, startedAt: stoppedAt + METRIC_LAG_MS + MINUTE };
  return { ...service, state: { ...state, cycle: { ...cycle, sleep } } };
}

/** Under this policy the load balancer's count only stands in for a report that the waker lost, or for a dry run's waker. */
export function onlyWhileAsleep(requests: Source): Source {
  return {
    ...requests,

    evaluate(service, input) {
      if (!isScheduled(input)) return requests.evaluate(service, input);
      const asleep = sinceTasksStopped(service);
      if (asleep) return requests.evaluate(asleep, input);
      if (currentSleep(service.state) || ignoresConnections(input.claim.spec)) return IDLE;
      // The count of connections comes in the same read.
      return ask(service, "traffic") ?? (service.seen.traffic?.ok ? IDLE : requests.evaluate(service, input));
    },

    tooEarlyToMeasure(service, input) {
      if (!isScheduled(input)) return requests.tooEarlyToMeasure?.(service, input);
      const check = service.state.trafficCheck;
      return check && input.now < check.dueAt ? { ...check.why, requeue: withTimer(check.dueAt) } : undefined;
    },

    recheck: (service, input) =>
      isScheduled(input) && !sinceTasksStopped(service) ? [] : (requests.recheck?.(service, input) ?? []),
  };
}
