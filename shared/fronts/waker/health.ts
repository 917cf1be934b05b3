// AWS does not promise to leave the waker in a group, so every pass checks that it is there and healthy.

import { elbName } from "../../api/names.ts";
import { known } from "../../api/observed.ts";
import type { Binding, ServiceState } from "../../api/state.ts";
import { DAY, MINUTE } from "../../api/time.ts";
import type { ServiceInstance } from "../../cycle/input.ts";
import { activeStop, currentSleep, diversionOf, isAwake } from "../../cycle/phases.ts";
import { isAtZero } from "../../cycle/rules/changes.ts";
import {
  attachedRoute,
  bindingsOf,
  frontGroupArn,
  hasHealthyWaker,
  joins,
  liveBindings,
  wakerTargets,
} from "./bindings.ts";
import { copyProblems } from "./preflight.ts";

/** How long the waker has to register. Its first health check may then take as long as the load balancer likes. */
export const REGISTERS_MS = 2 * MINUTE;
const COPIES_FOR_MS = 7 * DAY;
// Where no rule can be copied, the service stays awake meanwhile.
const STAYS_AWAKE_MS = DAY;

/** The groups that get traffic, and have no healthy waker to stand in for them. */
export function unguarded(service: ServiceInstance): Binding[] {
  const live = liveBindings(bindingsOf(service.state), known(service.seen.rules) ?? []);
  return live.filter((binding) => !hasHealthyWaker(service, binding));
}

export function describeUnguarded({ state }: ServiceInstance, binding: Binding): string {
  const group = elbName(frontGroupArn(state, binding) ?? binding.groupArn);
  return `The waker is not healthy in the target group ${group}.`;
}

/** A group in which the waker should be healthy by now, and is not. */
export function failedBinding(service: ServiceInstance, now: number): Binding | undefined {
  const { state, seen } = service;
  const stop = activeStop(state);
  if (!seen.targets?.ok || !seen.rules?.ok || !(stop || diversionOf(state))) return undefined;
  // Only these two begin before the waker is healthy.
  const mayBeJoining = diversionOf(state)?.is === "attaching" || (stop?.is === "confirmed" && stop.by === "autoscaler");
  return unguarded(service).find((binding) => {
    const groupArn = frontGroupArn(state, binding);
    const attachedAt = attachedRoute(state, groupArn)?.attachedAt;
    if (attachedAt === undefined) return false;
    const unchecked = wakerTargets(service, groupArn).some(({ state }) => state === "initial" || state === "unused");
    return !mayBeJoining || (now >= attachedAt + REGISTERS_MS && !unchecked);
  });
}

function hasFailedToJoin(service: ServiceInstance, now: number): boolean {
  const { state, reports } = service;
  const joined = bindingsOf(state).some((binding) => attachedRoute(state, binding.groupArn));
  if (joined && reports.some(({ cause }) => cause === "Evicted")) return true;
  const failed = failedBinding(service, now);
  // A waker whose task is being replaced has done nothing that a copied rule would do better.
  const replaced = wakerTargets(service, failed?.groupArn).some(({ state }) => state === "initial");
  return (
    failed !== undefined && joins(state, failed) && !replaced && (diversionOf(state) !== undefined || isAtZero(service))
  );
}

/** The state, with whether the next sleep may join. */
export function withJoinFailure(service: ServiceInstance, now: number): ServiceState {
  const { state } = service;
  const { joinFailedAt } = state;
  if (!isAwake(state)) {
    const at = Math.max(now, currentSleep(state)?.startedAt ?? 0);
    return hasFailedToJoin(service, now) ? { ...state, joinFailedAt: at } : state;
  }
  if (joinFailedAt === undefined || now < joinFailedAt + STAYS_AWAKE_MS) return state;
  const over = now >= joinFailedAt + COPIES_FOR_MS || copyProblems(service).length > 0;
  return over ? { ...state, joinFailedAt: undefined } : state;
}
