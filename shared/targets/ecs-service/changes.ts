// What a pass notes about the service by comparing it with the last read.

import { known } from "../../api/observed.ts";
import type { ServiceState } from "../../api/state.ts";
import type { ServiceInstance } from "../../cycle/input.ts";
import { diversionOf, isAwake } from "../../cycle/phases.ts";
import { START_DEADLINE_MS } from "../../cycle/timing.ts";
import { TRAIL_DELAY_MS } from "./owners-stop.ts";

/** Notes a service that should be serving and is not. One that was serving is reported at once, unless it is being deployed. */
export function withHealth({ state, seen }: ServiceInstance, now: number): ServiceState {
  const { discovery, lastSeen, unhealthy } = state;
  const ecs = known(seen.service);
  const up = isAwake(state) || diversionOf(state);
  const expected = up && discovery && !(seen.service?.ok && !ecs?.desiredCount);
  if (!expected || known(seen.healthy)) return { ...state, unhealthy: undefined };
  if (!ecs || !seen.healthy?.ok) return state;
  const since = unhealthy?.since ?? now;
  const wasServing = lastSeen?.healthy === true && !ecs.deploying;
  const reported = unhealthy?.reported || wasServing || now >= since + START_DEADLINE_MS;
  return { ...state, unhealthy: { since, reported } };
}

/** Notes a deployment, or a start by hand. */
export function withChanges({ state, seen }: ServiceInstance, now: number): ServiceState {
  if (!seen.service?.ok) return state;
  const ecs = seen.service.value;
  const before = state.lastSeen;
  if (!ecs) return { ...state, lastSeen: { revision: "", deploying: false, started: false, healthy: false } };
  const { revision, deploying } = ecs;
  const started = ecs.desiredCount > 0;
  const asked = known(seen.ownersCount) ?? state.ownersCount;
  // A schedule or a minimum can start a stopped service, and leaves no count of its own.
  const overtaken = asked?.count === 0 && (ecs.taskStartedAt ?? 0) > asked.at + TRAIL_DELAY_MS;
  const ownersCount = overtaken ? undefined : asked;

  let { changed } = state;
  if (ownersCount && ownersCount.at > (changed?.at ?? 0)) changed = { at: ownersCount.at, reason: "ChangedByOthers" };
  if (before && !before.started && started && isAwake(state)) changed = { at: now, reason: "ChangedByOthers" };
  if (before && (before.deploying || before.revision !== revision)) changed = { at: now, reason: "Deployment" };
  const healthy = seen.healthy?.ok ? seen.healthy.value > 0 : started && before?.healthy === true;
  return { ...state, ownersCount, changed, lastSeen: { revision, deploying, started, healthy } };
}
