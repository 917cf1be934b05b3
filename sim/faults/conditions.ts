import { namesOf } from "../../shared/api/fields.ts";
import { SECOND } from "../../shared/api/time.ts";
import type { VirtualClock } from "../cloud/clock.ts";
import type { Range } from "../cloud/random.ts";
import type { Rng } from "./rng.ts";

export const FAULT_EFFECTS = {
  crashes: "A worker dies at a write.",
  lostReplies: "A write lands, but its reply is lost.",
  lateWrites: "A write lands up to 10 minutes late, or twice.",
  stalls: "A worker pauses for up to 5 minutes at a write.",
  slowCalls: "Calls take up to 2.5 s.",
  throttling: "Calls are throttled.",
  staleReads: "Reads answer as they would have up to 15 s ago.",
  lostEvents: "Events are dropped.",
  delayedEvents: "Events come up to 10 minutes late.",
  lostTimers: "The hub's delayed messages are dropped.",
  hubDown: "The hub's functions and bus do not answer.",
  tableDown: "The hub's table does not answer.",
  spokeCutOff: "The hub cannot reach the spoke.",
  spokeDown: "No call or spilled request reaches the spoke, though its own clients do.",
  wakerTableDown: "The waker's table does not answer.",
  wakerBlocked: "A security group keeps the load balancers from reaching the waker.",
  resetConnections: "The waker's connection breaks after the application has had the request.",
  skewedClocks: "Clocks are off by up to 5 s in the hub and 25 s in a waker.",
  repeatedEvents: "Events are sent twice.",
  oldEvents: "Events are sent again, as if they were a day old.",
  missingMetrics: "A metric query says that it is complete, but has no points.",
  lateMetrics: "A metric query says that it is complete, but lacks the last 6 minutes.",
  partialMetrics: "A metric query says that it is partial.",
  failingMetrics: "A metric query fails.",
  noCapacity: "No instance launches.",
  stuckProtection: "Empty hosts stay protected from scale-in.",
  crashLoop: "The tasks die, and new ones fail their health check.",
};

export const FAULTS = namesOf(FAULT_EFFECTS);

export type Fault = (typeof FAULTS)[number];

/** How far `skewedClocks` puts a clock out. */
export const SKEW_MS = { hub: 5 * SECOND, waker: 25 * SECOND };

/** What a fault has really struck. */
export type Struck =
  /** One of the hub's workers, its table or its queue. Every repair needs them. */
  | "hub"
  /** The hub's calls to one API in a spoke. */
  | `hub ${string}`
  /** The pace of a pass that calls the spoke. */
  | "pass"
  /** Anything that a spoke's waker needs in order to wake a service. */
  | "waker"
  /** One of the waker's tasks, whose held requests and demand go with it. */
  | "wakerDied"
  | "wakerStore"
  /** The task or connection that carried a request. These are noted by the request's id, not by spoke. */
  | `request ${"died" | "reset"}`;

export interface Condition {
  fault: Fault;
  /** Everywhere by default. */
  spoke: string | undefined;
  /** The share of calls or events that it strikes. */
  share: number;
  until: number;
}

/** The faults in force, and what they have struck. */
export class Conditions {
  /** When the last write or event that a fault has held up will have arrived. */
  delayedUntil = 0;
  readonly #clock: VirtualClock;
  readonly #rng: Rng;
  readonly #struckUntil = new Map<string, number>();
  readonly #byFault = new Map<Fault, Condition[]>();

  constructor(clock: VirtualClock, rng: Rng) {
    this.#clock = clock;
    this.#rng = rng;
  }

  add(condition: Condition): void {
    const outlasted = ({ spoke, until }: Condition): boolean => spoke === condition.spoke && until <= this.#clock.now();
    const kept = (this.#byFault.get(condition.fault) ?? []).filter((each) => !outlasted(each));
    this.#byFault.set(condition.fault, [...kept, condition]);
  }

  endAll(): void {
    for (const condition of [...this.#byFault.values()].flat())
      condition.until = Math.min(condition.until, this.#clock.now());
  }

  /** How long a fault holds something up. */
  delay(range: Range): number {
    const delayMs = Math.round(this.#rng.span(range));
    this.delayedUntil = Math.max(this.delayedUntil, this.#clock.now() + delayMs);
    return delayMs;
  }

  /** A call within the hub has no spoke. */
  inForce(fault: Fault, spoke?: string): Condition | undefined {
    const now = this.#clock.now();
    return this.#byFault.get(fault)?.find((each) => now < each.until && (each.spoke ?? spoke) === spoke);
  }

  strikes(fault: Fault, spoke?: string, weight = 1): boolean {
    const condition = this.inForce(fault, spoke);
    return condition !== undefined && this.#rng.chance(condition.share * weight);
  }

  /** When the last of these faults ended, or will end. */
  endOf(faults: Fault | Fault[], spoke?: string): number {
    let end = Number.NEGATIVE_INFINITY;
    for (const each of [faults].flat().flatMap((fault) => this.#byFault.get(fault) ?? []))
      if (spoke === undefined || (each.spoke ?? spoke) === spoke) end = Math.max(end, each.until);
    return end;
  }

  /** Notes what a fault struck, and until when it holds that up. */
  struck(what: Struck, spoke: string | undefined, until = this.#clock.now()): void {
    this.#struckUntil.set(`${what} ${spoke}`, Math.max(until, this.struckUntil(what, spoke)));
  }

  struckUntil(what: Struck | Struck[], spoke?: string): number {
    if (Array.isArray(what)) return Math.max(...what.map((each) => this.struckUntil(each, spoke)));
    return this.#struckUntil.get(`${what} ${spoke}`) ?? Number.NEGATIVE_INFINITY;
  }
}
