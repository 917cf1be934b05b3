import type { ClaimSpec } from "../api/claim.ts";
import { milliseconds } from "../api/duration.ts";
import { isPreflightReason, type Reason } from "../api/reasons.ts";
import type { ClaimRecord, ServiceState, Sleep } from "../api/state.ts";
import { isoTime } from "../api/time.ts";
import { waitsForDatabase } from "../cycle/databases.ts";
import { restoreOf } from "../cycle/phases.ts";
import { plannedWake } from "../demand/requests/adaptive.ts";
import { nextOpening } from "../demand/schedule.ts";
import { awakeUntil } from "../demand/schedule-policy.ts";

/** What ebb expects a service to do next. A request or a person can always change it. */
export interface Next {
  /** Words that follow "It". They may change between releases. */
  what: string;
  at?: string;
}

/** With one of these reasons, only its own traffic keeps a service awake. */
const FREE_TO_SLEEP: readonly Reason[] = ["Enrolled", "InUse", "TargetHealthy", "Demand"];

function expecting(what: string, at: number | undefined, now: number): Next {
  return { what, at: at !== undefined && at > now ? isoTime(at) : undefined };
}

function wakingEvent({ discovery }: ServiceState, { sleep, wake }: ClaimSpec): string {
  // A Network Load Balancer reads no requests, so there any connection wakes it.
  const readsRequests = discovery?.bindings.some(({ settings }) => settings?.protocol.kind !== "tcp");
  if (wake.on === "Browser" && readsRequests) return "on a request only from a browser";
  if (discovery?.bindings.length !== 0) return "on a request";
  if (discovery.queues?.length) return "on a message";
  return sleep.policy === "Schedule" ? "on ebb wake" : "with its callers";
}

function afterSleep({ claim: { spec } }: ClaimRecord, state: ServiceState, sleep: Sleep, now: number): Next {
  const wakes = spec.mode === "Observe" ? "would wake" : "wakes";
  const onDemand = `${wakes} ${sleep.cover ? "if traffic rises" : wakingEvent(state, spec)}`;
  const plans = Object.entries({
    "ahead of expected demand": plannedWake(state),
    "for its window": nextOpening(spec.keepAwake, now)?.from,
    "for scheduled scaling": state.nextRaise?.at,
    "for predictive scaling": state.startedByForecast
      ? state.discovery?.forecast?.find(({ to }) => to > now)?.from
      : undefined,
  }).flatMap(([plan, at]) => (at === undefined ? [] : { plan, at }));
  const [first] = plans.sort((one, other) => one.at - other.at);
  return first ? expecting(`${onDemand}, or ${first.plan}`, first.at, now) : { what: onDemand };
}

function afterAwake({ claim: { spec }, deleted }: ClaimRecord, state: ServiceState, now: number): Next {
  const { override, why, lastDemandAt, trafficCheck } = state;
  if (deleted || why.reason === "Released") return { what: "is handed back" };
  if (override?.until !== undefined) return expecting("follows its claim again", override.until, now);
  if (override) return { what: "stays awake until ebb resume" };
  if (spec.mode === "Paused") return { what: "stays awake until its mode changes" };
  if (isPreflightReason(why.reason)) return { what: "stays awake until that is fixed" };
  if (why.reason === "KeepAwake") return expecting("may sleep", nextOpening(spec.keepAwake, now)?.to, now);
  const raise = [state.lastRaise, state.nextRaise].find(
    (each) => each && each.at + milliseconds(spec.sleep.after) > now,
  );
  if (why.reason === "ScheduledScaling")
    return expecting("may sleep", raise && raise.at + milliseconds(spec.sleep.after), now);
  if (why.reason === "SleepBudget") return expecting("may sleep", state.budgetSlotAt, now);
  const waitEnds = state.changed ? state.changed.at + milliseconds(spec.sleep.after) : 0;
  const changedLately = why.reason === state.changed?.reason && !state.lastSeen?.deploying;
  if (changedLately) return expecting("may sleep if quiet", waitEnds, now);
  if (why.reason === "StoppedByOthers") return { what: "stays off until its owner starts it" };
  if (!FREE_TO_SLEEP.includes(why.reason)) return { what: "stays awake while that lasts" };
  if (spec.sleep.policy === "Schedule") return expecting("may sleep", awakeUntil(state, spec), now);
  const afterDemand = spec.sleep.policy === "Fixed" ? lastDemandAt + milliseconds(spec.sleep.after) : 0;
  return expecting("may sleep if quiet", Math.max(afterDemand, trafficCheck?.dueAt ?? 0), now);
}

export function whatComesNext(record: ClaimRecord, state: ServiceState, now: number): Next {
  const { cycle, lastWakeMs } = state;
  switch (cycle.phase) {
    case "Awake":
      return afterAwake(record, state, now);
    case "Diverting":
      return { what: "drains once the waker has settled" };
    case "Draining":
      return { what: "sleeps once its tasks stop" };
    case "WouldSleep":
    case "Asleep":
      return afterSleep(record, state, cycle.sleep, now);
    case "Waking":
      if (waitsForDatabase(state)) return { what: "starts once its database is available" };
      if (cycle.goal === "stayStopped") return { what: "stays off, and the waker leaves" };
      return expecting(
        "serves once healthy",
        lastWakeMs && (restoreOf(state)?.countSetAt ?? cycle.since) + lastWakeMs,
        now,
      );
  }
}
