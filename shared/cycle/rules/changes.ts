// What people, pipelines and autoscalers have done to the service. ebb never fights them.

import { milliseconds } from "../../api/duration.ts";
import { known } from "../../api/observed.ts";
import type { Why } from "../../api/reasons.ts";
import { why } from "../../api/reasons.ts";
import type { ServiceState, Sleep, Stop } from "../../api/state.ts";
import { isoTime } from "../../api/time.ts";
import type { DecisionInput, ServiceInstance } from "../input.ts";
import { revisionOf } from "../input.ts";
import type { TargetStatus } from "../interfaces.ts";
import { mayLandUnanswered, unansweredStop } from "../pending-writes.ts";
import { activeStop, dryRunOf, stopOf } from "../phases.ts";
import type { Ask, Blocker, Cause, WakeCause } from "../step.ts";
import { ask, sweepAfter, withTimer } from "../step.ts";
import { isEnforced } from "./management.ts";
import { evidenceMissing, preflightFailure } from "./set-up.ts";

export const SELF_WAKE = why("SelfWake", "The spoke woke the service itself, because the hub did not answer.");
export const SCALED_TO_ZERO = why("ScaledToZero", "Its own autoscaler has stopped its last task.");

function statusOf(service: ServiceInstance): Extract<TargetStatus, { exists: true }> | undefined {
  const status = service.target.status(service);
  return status?.exists ? status : undefined;
}

export function isAtZero(service: ServiceInstance): boolean {
  return (statusOf(service)?.capacity ?? "up") !== "up";
}

export function stoppedByOthers(state: ServiceState): Why {
  const { ownersCount } = state;
  if (stopOf(state)?.saved.schedule?.max === 0)
    return why("StoppedByOthers", "A scheduled action sets its scaling maximum to 0; ebb leaves it so.");
  const who = ownersCount?.count === 0 ? `${ownersCount.by}, at ${isoTime(ownersCount.at)},` : "Somebody else";
  return why("StoppedByOthers", `${who} set its task count to 0; ebb leaves it so.`);
}

export function ownerStopped(service: ServiceInstance, _input: DecisionInput, sleep: Sleep): WakeCause | undefined {
  const stopped = service.target.stoppedByOwner(service, sleep) || (dryRunOf(service.state) && isAtZero(service));
  return stopped ? { ...stoppedByOthers(service.state), planned: true } : undefined;
}

export function alreadyStopped(service: ServiceInstance, input: DecisionInput): WakeCause | undefined {
  if (!isAtZero(service) || evidenceMissing(service, input)) return undefined;
  return { ...stoppedByOthers(service.state), planned: true };
}

export function selfWakeDuring({ seen }: ServiceInstance, sleep: Sleep): Cause | undefined {
  const selfWake = known(seen.selfWake);
  if (!selfWake || selfWake.at < sleep.startedAt) return undefined;
  const { at, demandSince, desiredCount } = selfWake;
  return { ...SELF_WAKE, evidence: { wokeAt: isoTime(at), demandSince: isoTime(demandSince), tasks: desiredCount } };
}

/** A spoke that woke itself also reports demand. This rule is ahead of demand's, so the audit trail says SelfWake. */
export function capacityChanged(
  service: ServiceInstance,
  { now }: DecisionInput,
  sleep: Sleep,
): WakeCause | Ask | undefined {
  const stop = activeStop(service.state);
  const change = stop && service.target.changedByOthers(service, stop, now);
  if (!change) return undefined;
  const byOwner = { ...why("ChangedByOthers", `Somebody else ${change}; ebb keeps their change.`), byOwner: true };
  return (
    ask(service, "selfWake") ?? selfWakeDuring(service, sleep) ?? service.target.startedByAutoscaler(service) ?? byOwner
  );
}

export function newDeployment(service: ServiceInstance, _input: DecisionInput, sleep: Sleep): WakeCause | undefined {
  if ((revisionOf(service) ?? sleep.revision) === sleep.revision) return undefined;
  return { ...why("Deployment", "A new deployment needs tasks to prove itself."), planned: true };
}

export function deploying(service: ServiceInstance): WakeCause | undefined {
  return statusOf(service)?.deploying
    ? { ...why("Deployment", "A deployment is under way."), planned: true }
    : undefined;
}

export function notHealthy(service: ServiceInstance): Why | undefined {
  const status = statusOf(service);
  const rollingOut = status?.deploying && !service.state.unhealthy?.reported;
  if (status?.capacity !== "up" || known(service.seen.healthy) !== 0 || rollingOut) return undefined;
  return why("NotHealthy", "It has no healthy target, so silence proves nothing.");
}

/** This holds under Adaptive too: a history of silence says nothing about a smoke test that is yet to come. */
export function recentlyChanged({ state }: ServiceInstance, { claim, now }: DecisionInput): Blocker | undefined {
  const { changed } = state;
  const until = (changed?.at ?? 0) + milliseconds(claim.spec.sleep.after);
  if (!changed || now >= until) return undefined;
  const deployed = changed.reason === "Deployment";
  const what = deployed ? "It has just been deployed" : "Somebody has just set its task count or minimum";
  const message = `${what}, so it stays awake until ${isoTime(until)} at least.`;
  return { ...why(changed.reason, message), planned: deployed, requeue: sweepAfter(until) };
}

export function lastStopMayLand({ state }: ServiceInstance, { now }: DecisionInput): Blocker | undefined {
  const zeroMinimum = state.heldMinimum?.to === 0 ? state.pendingWrites.minimum : undefined;
  const write = unansweredStop(state, now) ?? zeroMinimum;
  if (!write || !mayLandUnanswered(write, now)) return undefined;
  const cause = why("EvidenceMissing", "A write of its last sleep may still be on its way.");
  return { ...cause, requeue: withTimer(write.mayLandUntil) };
}

/** ebb may put a front ahead of the service, and hold its minimum at 1 while it is awake. */
export function canFollowAutoscaler(service: ServiceInstance, input: DecisionInput): boolean {
  return isEnforced(service, input) && service.front.isReady(service) && !preflightFailure(service, input);
}

/** The autoscaler's stop, where ebb can treat it as a sleep. */
export function scaledToZero(service: ServiceInstance, input: DecisionInput): Stop | Ask | undefined {
  const stop = service.target.stoppedByAutoscaler(service);
  return stop && canFollowAutoscaler(service, input) ? stop : undefined;
}
