// AWS does not check ebb's lease, so a write can land after ebb has moved on. The state lists those that still may.

import type { PendingWrite, ServiceState } from "../api/state.ts";
import { SECOND } from "../api/time.ts";
import { currentWake, isAwake } from "./phases.ts";
import { LATE_RETRY_MS, LATE_WRITE_MS } from "./timing.ts";

type Kind = keyof ServiceState["pendingWrites"];

// Just under the sweep's minute, so that every sweep finds the next discovery due.
const REDISCOVER_MS = 45 * SECOND;

export function unansweredWrite(sentAt: number): PendingWrite {
  return { mayLandUntil: sentAt + LATE_WRITE_MS, answered: false };
}

export function answeredWrite(sentAt: number): PendingWrite {
  return { mayLandUntil: sentAt + LATE_RETRY_MS, answered: true };
}

export function mayLand(write: PendingWrite | undefined, now: number): boolean {
  return now < (write?.mayLandUntil ?? 0);
}

export function mayLandUnanswered(write: PendingWrite | undefined, now: number): boolean {
  return mayLand(write, now) && !write?.answered;
}

export function withPending(state: ServiceState, kind: Kind, write: PendingWrite | undefined): ServiceState {
  const { [kind]: _, ...others } = state.pendingWrites;
  return { ...state, pendingWrites: write ? { ...others, [kind]: write } : others };
}

/** Adds a write to those of its kind that may already be on their way. */
export function withAnother(state: ServiceState, kind: Kind, write: PendingWrite): ServiceState {
  const { mayLandUntil, answered } = state.pendingWrites[kind] ?? write;
  const both = { mayLandUntil: Math.max(mayLandUntil, write.mayLandUntil), answered: answered && write.answered };
  return withPending(state, kind, both);
}

export function withPendingStop(state: ServiceState, sentAt: number): ServiceState {
  return withPending(state, "stop", unansweredWrite(sentAt));
}

/** The pass is about to write, or a call has timed out. */
export function withUnanswered(state: ServiceState, now: number): ServiceState {
  const marked = withPending(state, "resource", unansweredWrite(now));
  // A minimum that is held at 0 may be written at any stage.
  const writing = state.heldMinimum?.stage.is === "requested" || state.heldMinimum?.to === 0;
  return writing ? withPending(marked, "minimum", unansweredWrite(now)) : marked;
}

/** The last sleep's stop, if it got no answer and may yet land after the sleep has ended. */
export function unansweredStop(state: ServiceState, now: number): PendingWrite | undefined {
  const { stop } = state.pendingWrites;
  return (isAwake(state) || currentWake(state)) && mayLandUnanswered(stop, now) ? stop : undefined;
}

/** A resource that is created late is known not to exist only by a discovery that began after it could have landed. */
export function withoutLanded(state: ServiceState, now: number): ServiceState {
  const { stop, resource } = state.pendingWrites;
  const checked = resource && state.discovery && !mayLand(resource, state.discovery.at);
  const rest = checked ? withPending(state, "resource", undefined) : state;
  return stop && isAwake(state) && !mayLand(stop, now) ? withPending(rest, "stop", undefined) : rest;
}

/**
 * When to look for a resource that was created late. If the call was answered, a late retry only creates what is wanted
 * anyway, unless the claim is leaving and has deleted it meanwhile.
 */
export function rediscoverAt({ pendingWrites, discovery }: ServiceState, leaving: boolean): number | undefined {
  const { resource } = pendingWrites;
  return resource && discovery && (leaving || !resource.answered) ? discovery.at + REDISCOVER_MS : undefined;
}

/** A lost table has left a pool tagged. Should it be lost again, something in the spoke must still lead the hub there. */
export function mayHaveTaggedPool({ discovery, pendingWrites }: ServiceState): boolean {
  return Boolean(discovery?.raisedPools?.length) && pendingWrites.resource?.answered === false;
}
