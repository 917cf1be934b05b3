// Shares each spoke's API quotas among passes, so that many at once wait in turn where they would be throttled.

import type { ClaimRecord, Schedule, ServiceState } from "../../api/state.ts";
import { SECOND } from "../../api/time.ts";
import { activeStop, currentWake, diversionOf, hasRecentSleep } from "../../cycle/phases.ts";
import { heldBudgetSlot } from "../../cycle/rules/limits.ts";
import { rateLimiters } from "../../store/store.ts";
import type { Hub } from "../runtime/hub.ts";
import type { ClaimWork } from "../runtime/work.ts";
import { isFastPath } from "../runtime/work.ts";
import { kindOf } from "./act.ts";
import { discoveryIsDue } from "./discover.ts";
import type { ServicePlan } from "./plan.ts";

// ELB allows an account 10 calls a second in a region, and 40 at once. The rest are the wakers' and the sweep's.
const ELB_CALL_MS = SECOND / 6;
const ELB_BURST_MS = 30 * ELB_CALL_MS;
// ECS allows 5 updates a second. The limiter runs a little faster, as some reservations go unused.
const UPDATE_MS = SECOND / 5.2;
const DISCOVERY_CALLS = 8;

export type Reservation = NonNullable<Schedule["reservation"]>;

/**
 * An `urgent` pass may have to start a wake, and never waits. `wake` follows one up, under a limiter of its own.
 * `sleep` waits for the wakes, and `background` for everything.
 */
type Priority = "urgent" | "wake" | "sleep" | "background";

/** Either the reservation to wait for, or how many ELB calls have been reserved for each service. */
type Admission = { wait: Reservation } | { reserved(state: ServiceState): number };

function priorityOf(record: ClaimRecord, works: readonly ClaimWork[], now: number): Priority {
  const { spokes } = record;
  if (isFastPath(record, works) || works.some(({ report }) => report?.cause === "SelfWake")) return "urgent";
  if (spokes.some(currentWake)) return "wake";
  const expected = ({ routine, timerAt }: ClaimWork): boolean =>
    routine === true || (timerAt !== undefined && !spokes.some(activeStop));
  if (works.some(({ report }) => report) || (spokes.some(hasRecentSleep) && !works.every(expected))) return "urgent";
  const slotHasCome = (state: ServiceState): boolean => now >= (heldBudgetSlot({ state, seen: {} }, now) ?? Infinity);
  return spokes.some(slotHasCome) || spokes.some(diversionOf) ? "sleep" : "background";
}

function readCalls({ discovery }: ServiceState): number {
  return discovery ? discovery.bindings.length + discovery.listeners.length : 2;
}

function likelyCalls(state: ServiceState, now: number): number {
  // A wake's last step but one takes the waker away.
  return readCalls(state) + (discoveryIsDue(state, now) ? DISCOVERY_CALLS : 0) + (currentWake(state) ? 1 : 0);
}

function reserve(
  { store, clock }: Hub,
  limiter: string,
  calls: number,
  from = clock.now() - ELB_BURST_MS,
): Promise<number> {
  // This only spares the APIs, so a limiter that cannot be reached holds nothing up.
  return store.reserve(limiter, from, Math.ceil(calls * ELB_CALL_MS)).catch(() => from);
}

async function latest(states: ServiceState[], timeOf: (state: ServiceState) => Promise<number>): Promise<number> {
  return Math.max(0, ...(await Promise.all(states.map(timeOf))));
}

export async function admit(hub: Hub, record: ClaimRecord, works: readonly ClaimWork[]): Promise<Admission> {
  const now = hub.clock.now();
  const priority = priorityOf(record, works, now);
  const { reservation } = record.schedule;
  const due = reservation !== undefined && now >= reservation.at;
  const reserved = (state: ServiceState): number => likelyCalls(state, now);
  const atOnce = { reserved: due ? reserved : () => 0 };
  if (priority === "urgent") return atOnce;
  if (reservation && !due && (reservation.limiter === "background") === (priority !== "wake"))
    return { wait: reservation };

  if (priority === "wake") {
    if (due) return atOnce;
    const waking = record.spokes.filter(currentWake);
    const at = await latest(waking, (state) => reserve(hub, rateLimiters.wake(state.name), reserved(state)));
    return at > now ? { wait: { limiter: "wake", at } } : { reserved };
  }

  const endOf = (limiter: (spoke: string) => string): Promise<number> =>
    latest(record.spokes, ({ name }) => reserve(hub, limiter(name), 0));
  // A sleep also takes one of the ECS updates that throttled wakes are waiting for.
  const wakesEnd = Math.max(
    await endOf(rateLimiters.wake),
    priority === "sleep" ? await endOf(rateLimiters.restore) : 0,
  );
  if (wakesEnd <= now && (due || priority === "sleep")) return atOnce;
  const from = wakesEnd > now ? wakesEnd : undefined;
  const at = await latest(record.spokes, (state) =>
    reserve(hub, rateLimiters.background(state.name), reserved(state), from),
  );
  return at > now ? { wait: { limiter: "background", at } } : { reserved };
}

/** Makes the spoke's later background passes wait for the calls that this one made beyond what it had reserved. */
export async function chargeExtraCalls(hub: Hub, reserved: number, { service, actions }: ServicePlan): Promise<void> {
  const { state, seen } = service;
  const reads = (seen.rules ? readCalls(state) : 0) + (seen.discovery ? DISCOVERY_CALLS : 0);
  const extra = actions.reduce((sum, action) => sum + (kindOf(action).elbCalls ?? 0), reads) - reserved;
  if (extra > 0) await reserve(hub, rateLimiters.background(state.name), extra);
}

/** For wakes that ECS has throttled. */
export async function reserveRestore({ store, clock }: Hub, states: ServiceState[]): Promise<Reservation> {
  const now = clock.now();
  const at = await latest(states, ({ name }) =>
    store.reserve(rateLimiters.restore(name), now, Math.round(UPDATE_MS)).catch(() => now),
  );
  return { limiter: "restore", at };
}
