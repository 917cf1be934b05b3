// What a service's cycle knows of databases: which it needs, and whether its wake must wait for them.
// Each database is stopped and started by a pass of its own, in shared/controllers/database.

import type { CapacityClaim } from "../api/claim.ts";
import { ASSUMED_DATABASE_START_MS, DATABASE_WAIT_MS } from "../api/database.ts";
import { type Reason, why } from "../api/reasons.ts";
import type { Route } from "../api/route.ts";
import type { CycleIn, DatabaseRecord, Saved, ServiceState } from "../api/state.ts";
import { MINUTE, SECOND } from "../api/time.ts";
import { neededBy } from "./dependencies.ts";
import type { DecisionInput, ServiceInstance } from "./input.ts";
import { currentWake, stopOf } from "./phases.ts";
import { type Step, withTimer } from "./step.ts";
import { SOON_MS } from "./timing.ts";

// The database's own pass tells its claims of each change, so this is only for a message that is lost.
const POLL_MS = 20 * SECOND;
// How long a wake waits for that pass to say how the database is.
const ANSWER_MS = 20 * SECOND;
const STALE_MS = 5 * MINUTE;
// The waker is told to wait for only this long at a time, so that it takes over from a hub that fails in mid-wake.
const SELF_WAKE_STEP_MS = 4 * MINUTE;
// A restore record holds 4 KB, and shares them with `wakesWith`.
const MOST_RECORDED = 10;
const PROBLEMS: readonly Reason[] = ["DatabaseNotFound", "DatabaseNotOptedIn", "DatabaseCannotStop", "CallFailed"];

export interface NamedDatabase {
  spoke: string;
  name: string;
  /** Of the claim that names it. */
  namespace: string;
}

/** A service in one spoke may use the database in another, so a claim names each of them for all its services. */
export function databasesNamed({ metadata: { namespace }, spec }: CapacityClaim): NamedDatabase[] {
  return (spec.databases ?? []).flatMap(({ name }) =>
    spec.spokes.map((spoke) => ({ spoke: spoke.name, name, namespace })),
  );
}

interface Needed extends NamedDatabase {
  record: DatabaseRecord | undefined;
}

function recordOf({ spoke, name }: NamedDatabase, { databases }: DecisionInput): DatabaseRecord | undefined {
  return databases.find((record) => record.spoke === spoke && record.name === name);
}

/** Its own, and those of all the services that it needs. A claim has no say in another namespace's database. */
function databasesNeeded(service: ServiceInstance, input: DecisionInput): Needed[] {
  return [input, ...neededBy(service, input)]
    .flatMap(({ claim }) => databasesNamed(claim))
    .map((named) => ({ ...named, record: recordOf(named, input) }))
    .filter(({ namespace, record }) => (record?.namespace ?? namespace) === namespace);
}

/** What its spoke must start before it, should the hub not answer. */
export function withDatabases(saved: Saved, service: ServiceInstance, input: DecisionInput): Saved {
  // The fast path has read neither the databases nor all that the service needs.
  if (input.fastPath) return saved;
  const local = databasesNeeded(service, input).filter(({ spoke }) => spoke === service.state.name);
  const names = [...new Set(local.map(({ name }) => name))].slice(0, MOST_RECORDED);
  const { databases: _, ...rest } = saved;
  return names.length > 0 ? { ...rest, databases: names } : rest;
}

/**
 * A database's pass stores its intent to stop and then reads the claims again, and a wake is stored before it reads the
 * database's record. So one of the two always sees the other, provided that the record lists the claim.
 */
function isCurrent({ record }: Needed, { state }: ServiceInstance, { id, claim, now }: DecisionInput): boolean {
  if (!record || now === state.cycle.since || now > record.schedule.requeueAt + STALE_MS) return false;
  return record.members.includes(id) || !claim.spec.databases?.some(({ name }) => name === record.name);
}

/** Another spoke that cannot be read may be down, and then this one is needed most. */
function isAwaited({ phase, spoke, why: { reason } }: DatabaseRecord, { state }: ServiceInstance): boolean {
  return phase !== "Running" && phase !== "StoppedByOwner" && (spoke === state.name || reason !== "EvidenceMissing");
}

export interface DatabaseWait {
  databases: CycleIn<"Waking">["databases"];
  /** Set while no task may be started. */
  waiting?: Pick<Step, "note" | "requeue">;
}

/** For a wake that has yet to set the task count. Tasks that start before their database fail, or fail their requests. */
export function databaseWait(service: ServiceInstance, input: DecisionInput): DatabaseWait {
  const { now } = input;
  const wake = currentWake(service.state);
  const before = wake?.databases;
  const over = { databases: before && before.step !== "ready" ? ({ step: "ready", at: now } as const) : before };
  if (wake?.goal !== "serve" || wake.restore.is !== "pending" || wake.restore.countSetAt !== undefined) return over;
  const status = service.target.status(service);
  const startedByOthers = status && (!status.exists || status.capacity === "up");
  if (startedByOthers || now >= wake.since + DATABASE_WAIT_MS) return over;

  const needed = databasesNeeded(service, input);
  const unknown =
    needed.some((each) => !isCurrent(each, service, input)) ||
    (input.fastPath && wake.restore.stop.saved.databases !== undefined);
  if (unknown && now < wake.since + ANSWER_MS)
    return { databases: before, waiting: { requeue: withTimer(now + SOON_MS) } };

  const down = needed.flatMap(({ record }) => (record && isAwaited(record, service) ? record : []));
  if (down.length === 0) return over;
  const requeue = withTimer(now + POLL_MS);
  const step = down.some(({ phase }) => phase === "Stopping") ? "stopping" : "starting";
  if (step === before?.step) return { databases: before, waiting: { requeue } };
  const names = [...new Set(down.map(({ name }) => name))].join(", ");
  const what = step === "stopping" ? "has stopped and started again" : "has started";
  const cause = why("WaitingForDatabase", `No task starts until the database ${names} ${what}.`);
  const startMs = Math.max(...down.map((record) => record.startMs ?? ASSUMED_DATABASE_START_MS));
  return { databases: { step, at: now, startMs }, waiting: { requeue, note: { event: "Adjusted", ...cause } } };
}

export function waitsForDatabase(state: ServiceState): boolean {
  return (currentWake(state)?.databases?.step ?? "ready") !== "ready";
}

/** What the waker must know of the wait. */
export function databaseRoute(state: ServiceState, now: number): Pick<Route, "database" | "selfWakeNotBefore"> {
  const { step, startMs } = currentWake(state)?.databases ?? {};
  const until = Math.ceil(now / SELF_WAKE_STEP_MS) * SELF_WAKE_STEP_MS + MINUTE;
  return { database: step && { step, startMs }, selfWakeNotBefore: waitsForDatabase(state) ? until : undefined };
}

/** The names of the databases in its spoke that its sleep has recorded. */
export function databasesSaved(state: ServiceState): string[] {
  return stopOf(state)?.saved.databases ?? [];
}

/** Why a database that the claim names in this spoke will not stop, or not start. */
export function databaseWarnings({ state }: ServiceInstance, input: DecisionInput): string[] {
  return databasesNamed(input.claim).flatMap((named) => {
    const record = named.spoke === state.name ? recordOf(named, input) : undefined;
    if (!record) return [];
    if ((record.namespace ?? named.namespace) !== named.namespace)
      return `The database ${named.name} belongs to another namespace. Remove it from the claim.`;
    const untagged = record.why.reason === "DatabaseNotOptedIn" && input.claim.spec.mode !== "Enforce";
    const trouble = record.phase === "StoppedByOwner" || (PROBLEMS.includes(record.why.reason) && !untagged);
    return trouble ? record.why.message : [];
  });
}
