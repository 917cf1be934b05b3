// When a database stops and starts. This file is pure.
//
//            its services have slept for stopAfter,
//            and nothing has connected                          a service wakes, or soon will
//   Running ───────────────────────► Stopping ───► Stopped ───────────────────────► Starting ───► Running
//
// The phase follows what RDS shows. A stop that ebb has no record of is the owner's, and ebb leaves it so.

import { DATABASE_STOP_AFTER } from "../../api/claim-databases.ts";
import {
  ASSUMED_DATABASE_START_MS,
  type DatabaseStop,
  type DatabaseView,
  isDown,
  isRecordedStop,
  LONGEST_STOP_MS,
  takesConnections,
} from "../../api/database.ts";
import { formatDuration, milliseconds } from "../../api/duration.ts";
import { counted } from "../../api/format.ts";
import { TAGS } from "../../api/names.ts";
import { known, type Reading } from "../../api/observed.ts";
import { type Why, why } from "../../api/reasons.ts";
import type { DatabaseRecord } from "../../api/state.ts";
import { HOUR, isoTime, MINUTE, SECOND } from "../../api/time.ts";
import type { Connections } from "../../aws/database-connections.ts";
import { type Requeue, sweepAfter, withTimer } from "../../cycle/step.ts";
import { LATE_WRITE_MS, STALE_READ_MS } from "../../cycle/timing.ts";
import { nextOpening } from "../../demand/schedule.ts";
import type { Use } from "./uses.ts";

const WANTED_POLL_MS = 10 * SECOND;
const POLL_MS = 30 * SECOND;
const RETRY_MS = 5 * MINUTE;
// Only a start by somebody else changes a stopped database.
const STOPPED_POLL_MS = 15 * MINUTE;
// The sweep can be a minute late, so a timer takes over for the last stretch.
const EARLY_MS = 5 * MINUTE;
// A stop and a start take about this long together, and each start is billed for 10 minutes at least.
const SHORTEST_STOP_MS = 30 * MINUTE;
// For a start that is slower than the last, and for the lead that a service takes on a window.
const START_MARGIN = { factor: 1.25, ms: 2 * MINUTE };
// RDS restarts a database in order to maintain it, and its metrics must begin again.
const AFTER_RESTART_MS = 15 * MINUTE;
const METRICS_LAG_MS = 5 * MINUTE;
// A start counts as timed only if the pass before saw it still under way this recently.
const WATCHED_MS = 2 * MINUTE;

export type DatabaseAction = "record" | "stop" | "start" | "forget";

export interface DatabaseInput {
  record: DatabaseRecord;
  uses: readonly Use[];
  view: Reading<DatabaseView | undefined>;
  /** The spoke's record of ebb's stop. */
  recorded: Reading<DatabaseStop | undefined>;
  /** Both are read only when a stop is due. */
  beforeStop?: { connections: Reading<Connections>; halt: Why | undefined };
  now: number;
}

export interface DatabaseDecision {
  record: DatabaseRecord;
  actions: DatabaseAction[];
  requeue?: Requeue;
  /** A stop is due. Decide again with `beforeStop`, and the connections from this time on. */
  needsConnectionsFrom?: number;
}

type Stop = NonNullable<DatabaseRecord["stop"]>;

interface Facts extends Omit<DatabaseInput, "view"> {
  view: DatabaseView;
}

/** A claim of another namespace has no say. */
export function usesThatCount(uses: readonly Use[], view: DatabaseView | undefined): Use[] {
  return uses.filter(({ named }) => !named || named.namespace === (view?.namespace ?? named.namespace));
}

export function stopAfterMs(uses: readonly Use[]): number {
  const named = uses.flatMap((use) => use.named?.stopAfterMs ?? []);
  return named.length > 0 ? Math.max(...named) : milliseconds(DATABASE_STOP_AFTER);
}

function inPhase(record: DatabaseRecord, phase: DatabaseRecord["phase"], cause: Why, now: number): DatabaseRecord {
  return { ...record, phase, since: phase === record.phase ? record.since : now, why: cause };
}

function mayLand({ call, at }: Stop, now: number): boolean {
  return call !== "over" && now < at + LATE_WRITE_MS + MINUTE;
}

/** When it must start, to be available for the first wake that is foreseen. */
function plannedStart({ record, uses, now }: Facts): { at: number; cause: Why } | undefined {
  const lead = START_MARGIN.factor * (record.startMs ?? ASSUMED_DATABASE_START_MS) + START_MARGIN.ms;
  const starts = uses.flatMap(({ claim, service }) => {
    if (service.is !== "asleep") return [];
    const start = (serviceStartsAt: number | undefined, cause: Why): { at: number; cause: Why }[] =>
      serviceStartsAt ? [{ at: Math.round(serviceStartsAt - lead), cause }] : [];
    const { keepAwake, raiseAt, plannedWake, wakeMs } = service;
    const opensAt = nextOpening(keepAwake, now)?.from;
    return [
      ...start(opensAt && opensAt - wakeMs, why("KeepAwake", `A keepAwake window of ${claim} is near.`)),
      ...start(raiseAt && raiseAt - wakeMs, why("ScheduledScaling", `A scheduled action will raise ${claim}.`)),
      ...start(plannedWake, why("Expected", `The Adaptive policy of ${claim} expects a request soon.`)),
    ];
  });
  return starts.toSorted((one, other) => one.at - other.at)[0];
}

/** Why it must run now. `marginMs` brings a planned start forward. */
function wanted(facts: Facts, marginMs = 0): Why | undefined {
  const { uses, view, now } = facts;
  const { name } = view;
  if (!view.namespace)
    return why("DatabaseNotOptedIn", `The database ${name} has no ${TAGS.namespace} tag. Add it, so that it can stop.`);
  const user = uses.find(({ service }) => service.is === "up");
  if (user) return why("DatabaseInUse", `${user.claim} needs it, and is not asleep in ${user.from}.`);
  if (!uses.some(({ named }) => named)) return why("Released", "No claim names it.");
  const start = plannedStart(facts);
  return start && now >= start.at - marginMs ? start.cause : undefined;
}

/** Whether the stop that RDS shows is ebb's, and not one that its owner made after it had started again. */
function isOwnStop({ record, view, now }: Facts, stop: Stop): boolean {
  const { phase, since, checkedAt = 0 } = record;
  if (stop !== record.stop) return isRecordedStop(view, stop);
  if (mayLand(stop, now)) return true;
  if (phase === "Running" || phase === "StoppedByOwner") return false;
  if (phase === "Stopping") return isRecordedStop(view, stop);
  if (view.status === "stopping") return now < since + STALE_READ_MS;
  // A start that fails leaves it stopped, perhaps with a new time for its restart.
  if (phase === "Starting") return now < checkedAt + WATCHED_MS || isRecordedStop(view, stop);
  return view.restartAt && stop.restartAt ? view.restartAt < stop.restartAt + MINUTE : isRecordedStop(view, stop);
}

function whileDown(facts: Facts, given: Stop): DatabaseDecision {
  const { view, recorded, now } = facts;
  const call = given.call === "answered" ? "over" : given.call;
  const record = { ...facts.record, stop: { ...given, call, restartAt: view.restartAt } };
  // A deletion from the stop before may have landed late.
  const actions: DatabaseAction[] = recorded.ok && !recorded.value ? ["record"] : [];
  const cause = wanted(facts);
  const idle = why("DatabaseIdle", "Every service that needs it is asleep.");
  if (view.status === "stopping") {
    const requeue = withTimer(now + (cause ? WANTED_POLL_MS : POLL_MS));
    return { record: inPhase(record, "Stopping", cause ?? idle, now), actions, requeue };
  }
  const requeue = withTimer(now + WANTED_POLL_MS);
  if (now < (record.startedAt ?? 0) + STALE_READ_MS) return { record, actions, requeue };
  if (cause) {
    const starting = { ...inPhase(record, "Starting", cause, now), startedAt: now };
    return { record: starting, actions: ["start", ...actions], requeue };
  }
  const nextAt = plannedStart(facts)?.at;
  const stopped = { ...inPhase(record, "Stopped", idle, now), startedAt: undefined, nextAt };
  const dueAt = Math.min(nextAt ?? Infinity, Math.max(view.restartAt ?? Infinity, now + MINUTE));
  const soon = dueAt < now + STOPPED_POLL_MS;
  return {
    record: stopped,
    actions,
    requeue: soon ? withTimer(dueAt) : sweepAfter(Math.min(now + STOPPED_POLL_MS, dueAt - EARLY_MS)),
  };
}

/** Why it is up again, although ebb did not start it. */
function startedByOthers({ record, now }: Facts): Why {
  const restartAt = record.stop && (record.stop.restartAt ?? record.stop.at + LONGEST_STOP_MS);
  return restartAt && now >= restartAt - HOUR
    ? why("DatabaseRestarted", "RDS has started it, as it does after 7 days.")
    : why("ChangedByOthers", "Somebody else has started it.");
}

function whileStarting(facts: Facts): DatabaseDecision {
  const { record, now } = facts;
  const cause = record.phase === "Starting" ? record.why : startedByOthers(facts);
  const slow = now >= record.since + HOUR && record.phase === "Starting";
  const requeue = slow ? sweepAfter(now + RETRY_MS) : withTimer(now + WANTED_POLL_MS);
  return { record: inPhase(record, "Starting", cause, now), actions: [], requeue };
}

/** Whoever started it gets all of `stopAfter` to use it. Only RDS's own restart does not. */
function afterStart(facts: Facts): DatabaseRecord {
  const { record, uses, now } = facts;
  const { phase, startedAt, checkedAt = 0 } = record;
  if (phase === "Running") return record;
  const cause = phase === "Starting" ? record.why : startedByOthers(facts);
  const runsMs = cause.reason === "DatabaseRestarted" ? AFTER_RESTART_MS : stopAfterMs(uses);
  const startMs = startedAt !== undefined && now < checkedAt + WATCHED_MS ? now - startedAt : record.startMs;
  const runsUntil = Math.max(record.runsUntil, now + runsMs);
  return { ...record, phase: "Running", since: now, startMs, startedAt: undefined, runsUntil };
}

/** Why ebb never stops this one. */
export function neverStopped({ name, unstoppable, pausesItself }: DatabaseView): Why | undefined {
  if (pausesItself) return why("DatabasePausesItself", `The database ${name} pauses itself once nothing is connected.`);
  if (!unstoppable) return undefined;
  return why(
    "DatabaseCannotStop",
    `AWS cannot stop the database ${name}: it ${unstoppable}. Change that, or the claim.`,
  );
}

export function notFound(name: string): Why {
  return why("DatabaseNotFound", `There is no RDS instance or Aurora cluster ${name}. Check its identifier.`);
}

function stopUnlessBlocked(facts: Facts): DatabaseDecision {
  const { record, uses, view, recorded, beforeStop, now } = facts;
  const runs = (cause: Why, requeue?: Requeue, nextAt?: number): DatabaseDecision => ({
    record: { ...record, why: cause, nextAt },
    actions: [],
    requeue,
  });
  const unproven = (message: string): DatabaseDecision =>
    runs(why("EvidenceMissing", message), sweepAfter(now + RETRY_MS));
  const blocker = neverStopped(view) ?? wanted(facts, SHORTEST_STOP_MS);
  if (blocker) return runs(blocker);
  const sleepers = uses.flatMap(({ service }) => (service.is === "asleep" ? service : []));
  if (sleepers.length === 0) return runs(why("StoppedByOthers", "Its services were stopped by their owner."));

  const waitMs = stopAfterMs(uses);
  const dueAt = Math.max(record.runsUntil, ...sleepers.map(({ since }) => since + waitMs));
  if (now < dueAt) {
    const kept = ["DatabaseConnected", "CallFailed"].includes(record.why.reason) && dueAt === record.runsUntil;
    const cause = why("DatabaseIdle", `Its services are asleep, and it stops after ${formatDuration(waitMs)} unused.`);
    return runs(kept ? record.why : cause, sweepAfter(dueAt), dueAt);
  }
  if (!recorded.ok) return unproven(`Its restore record could not be read. ${recorded.error}`);
  if (record.stop) return unproven("A write of its last stop may still be on its way.");
  if (!sleepers.every((sleeper) => sleeper.recorded))
    return unproven("A service that needs it does not have it in its restore record.");
  if (view.status !== "available") return unproven(`It is ${view.status}, and can stop only when it is available.`);
  if (!beforeStop) return { record, actions: [], needsConnectionsFrom: now - Math.max(waitMs, METRICS_LAG_MS) };

  const { connections, halt } = beforeStop;
  if (halt) return runs(halt, sweepAfter(now + RETRY_MS));
  if (!connections.ok) return unproven(`Its connections could not be read. ${connections.error}`);
  const { last, reportedAt = 0 } = connections.value;
  if (last) {
    const runsUntil = Math.max(now + MINUTE, last.at + MINUTE + waitMs);
    const had = `It had ${counted(last.count, "connection")} at ${isoTime(last.at)}, with its services asleep.`;
    const connected = { ...record, why: why("DatabaseConnected", had), runsUntil, nextAt: runsUntil };
    return { record: connected, actions: [], requeue: sweepAfter(runsUntil) };
  }
  if (reportedAt < now - METRICS_LAG_MS) return unproven("CloudWatch has no recent count of its connections.");
  const cause = why(
    "DatabaseIdle",
    `Its services are asleep, and nothing has connected for ${formatDuration(waitMs)}.`,
  );
  return {
    record: { ...inPhase(record, "Stopping", cause, now), stop: { at: now, call: "unanswered" } },
    actions: ["record", "stop"],
    requeue: withTimer(now + STALE_READ_MS),
  };
}

/** The spoke's record goes once no stop of ebb's is in force or on its way. */
function forgetting(decision: DatabaseDecision, { recorded, now }: Omit<DatabaseInput, "view">): DatabaseDecision {
  const { record } = decision;
  if (!record.stop || decision.actions.length > 0) return decision;
  if (mayLand(record.stop, now) || !recorded.ok) return { ...decision, requeue: withTimer(now + POLL_MS) };
  return recorded.value
    ? { ...decision, actions: ["forget"] }
    : { ...decision, record: { ...record, stop: undefined } };
}

function next(facts: Facts): DatabaseDecision {
  const { record, view, recorded, now } = facts;
  const inSpoke = known(recorded);
  const unknownHere = inSpoke && inSpoke.at > (record.stop?.at ?? -1);
  const stop = unknownHere ? ({ at: inSpoke.at, call: "unanswered" } as const) : record.stop;
  const informed = { ...facts, record: { ...record, stop } };
  if (isDown(view)) {
    if (stop && isOwnStop(facts, stop)) return whileDown(facts, stop);
    if (!recorded.ok && record.phase !== "StoppedByOwner") return unread(facts, recorded.error);
    const cause = why("StoppedByOthers", `Somebody else stopped the database ${view.name}. Only they can start it.`);
    const theirs = { ...inPhase(informed.record, "StoppedByOwner", cause, now), startedAt: undefined };
    return forgetting({ record: theirs, actions: [], requeue: sweepAfter(now + RETRY_MS) }, facts);
  }
  // RDS may go on showing it as available for a moment.
  if (record.phase === "Stopping" && now < record.since + STALE_READ_MS)
    return { record, actions: [], requeue: withTimer(record.since + STALE_READ_MS) };
  const comingUp = view.status === "starting" || record.phase !== "Running" || unknownHere;
  if (comingUp && !takesConnections(view)) return whileStarting(informed);
  return forgetting(stopUnlessBlocked({ ...informed, record: afterStart(informed) }), facts);
}

/** A wake does not wait for a database that is not known to be down. */
function unread({ record, now }: Pick<DatabaseInput, "record" | "now">, error: string): DatabaseDecision {
  const cause = why("EvidenceMissing", `The database ${record.name} could not be read. ${error}`);
  const atRest = record.phase === "Running" && !record.stop && record.checkedAt !== undefined;
  const requeue = atRest ? sweepAfter(now + MINUTE) : withTimer(now + POLL_MS);
  return { record: { ...record, why: cause }, actions: [], requeue };
}

export function decideDatabase(input: DatabaseInput): DatabaseDecision {
  const { now } = input;
  const record = { ...input.record, nextAt: undefined };
  if (!input.view.ok) return unread(input, input.view.error);
  const view = input.view.value;
  if (!view) {
    const at = known(input.recorded)?.at;
    const stop = at === undefined ? record.stop : ({ at, call: "over" } as const);
    const gone = { ...inPhase(record, "Running", notFound(record.name), now), stop, checkedAt: now };
    return forgetting({ record: { ...gone, namespace: undefined }, actions: [] }, input);
  }
  const decision = next({ ...input, record, view, uses: usesThatCount(input.uses, view) });
  return { ...decision, record: { ...decision.record, namespace: view.namespace, checkedAt: now } };
}
