// What wakes a service, and what keeps one awake. In each list the first rule that applies gives the reason.
// The two demand rules ask the sources in shared/demand: first those that are free to read, and later the billed ones.
// A rule returns undefined if it does not apply, and may ask for evidence before it answers.

import type { Sleep } from "../api/state.ts";
import type { DecisionInput, ServiceInstance } from "./input.ts";
import { currentSleep } from "./phases.ts";
import {
  alreadyStopped,
  capacityChanged,
  deploying,
  lastStopMayLand,
  newDeployment,
  notHealthy,
  ownerStopped,
  recentlyChanged,
} from "./rules/changes.ts";
import {
  belowWarmFloor,
  coverFailed,
  covering,
  coverUnconfirmed,
  neededForWarmFloor,
  wantedAsCoverWhileAsleep,
} from "./rules/covers.ts";
import {
  activeDemand,
  activeOrUnknownDemand,
  firstOf,
  frontOrCoverUnproven,
  tooEarlyToMeasure,
} from "./rules/demand.ts";
import { haltedOrFlapping, sleepBudget } from "./rules/limits.ts";
import { heldAwake, modeChanged, unmanaged } from "./rules/management.ts";
import { evidenceMissing, frontDrifted, frontNotReady, preflightFailure, unsafeSetUp } from "./rules/set-up.ts";
import type { Ask, Blocker, WakeCause } from "./step.ts";

type WakeRule = (service: ServiceInstance, input: DecisionInput, sleep: Sleep) => WakeCause | Ask | undefined;
type BlockRule = (service: ServiceInstance, input: DecisionInput) => Blocker | Ask | undefined;

/** Any one of these undoes a sleep, at whatever stage it is. */
const WAKE_RULES: WakeRule[] = [
  // Its owner has set its count to 0. The sleep is undone, except that no task is started.
  ownerStopped,
  // The claim is paused or deleted, or no longer has a right to the service.
  unmanaged,
  // The claim has changed between Observe and Enforce.
  modeChanged,
  // Somebody else has changed its capacity, or the spoke has woken it without the hub.
  capacityChanged,
  // An operator has run `ebb wake`, or `dependsOn` goes round in a circle.
  heldAwake,
  // A request or a message waits, a keepAwake window opens, a busyWhen alarm fires, or a caller is up.
  activeDemand("free"),
  // A new deployment needs tasks to prove itself.
  newDeployment,
  // Its set-up has changed so that sleeping is no longer safe.
  preflightFailure,
  // The front is gone or unhealthy, or no longer matches the service's own routing.
  frontDrifted,
  // The spoke that serves its requests no longer can.
  coverFailed,
  // Fewer than minWarmSpokes are serving.
  belowWarmFloor,
  // Another spoke is waiting to spill to it, and it has no cover of its own.
  wantedAsCoverWhileAsleep,
  // The metrics show requests or messages, the Adaptive policy expects some, or its environment is in use.
  activeDemand("billed"),
];

/** A service sleeps only if none of these applies. Most are asked again just before its tasks are stopped. */
const SLEEP_BLOCKERS: BlockRule[] = [
  // The claim is paused or deleted, or has no right to the service.
  unmanaged,
  // Its set-up would make a sleep unsafe: a tag is missing, a rule cannot be copied, a quota is full.
  unsafeSetUp,
  // Its owner has stopped it already.
  alreadyStopped,
  // It has no healthy target. Broken is not idle.
  notHealthy,
  // An operator has run `ebb wake`, or `dependsOn` goes round in a circle.
  heldAwake,
  // A keepAwake window is open or near, a busyWhen alarm fires, or a caller is up.
  activeOrUnknownDemand("free"),
  // A read failed. Unknown is not idle.
  evidenceMissing,
  // The last sleep's stop may still land. After another sleep, ebb would mistake it for the owner scaling to 0.
  lastStopMayLand,
  // Stopping tasks in mid-rollout can trip the deployment's circuit breaker.
  deploying,
  // It serves another spoke's requests, or is about to.
  covering,
  // Without it, fewer than minWarmSpokes would be serving.
  neededForWarmFloor,
  // It was deployed or started less than sleep.after ago, and whoever did that is about to use it.
  recentlyChanged,
  // Sleeping is stopped for the whole fleet, or this service's last sleeps were all cut short.
  haltedOrFlapping,

  // The rest cost money or quota, so they come last.

  // The metrics cannot show a quiet sleep.after yet.
  onlyBeforeDiverting(tooEarlyToMeasure),
  // The front's own resources are still being created.
  onlyBeforeDiverting(frontNotReady),
  // It has had messages, or more requests than it may spill, within sleep.after. Or Adaptive expects some, a connection
  // may be open, or its environment is in use.
  activeOrUnknownDemand("billed"),
  // Too many of the spoke's services are going to sleep in this minute.
  onlyBeforeDiverting(sleepBudget),
  // The front cannot reach the tasks or a cover, or the cover cannot take the load yet.
  onlyBeforeDiverting(frontOrCoverUnproven),
  // The cover that was chosen cannot be confirmed as serving.
  coverUnconfirmed,
];

export function firstWakeCause(
  service: ServiceInstance,
  sleep: Sleep,
  input: DecisionInput,
): WakeCause | Ask | undefined {
  return firstOf(WAKE_RULES, (rule) => rule(service, input, sleep));
}

export function firstBlocker(service: ServiceInstance, input: DecisionInput): Blocker | Ask | undefined {
  return firstOf(SLEEP_BLOCKERS, (rule) => rule(service, input));
}

/** For a rule that is not asked again once the sleep has begun. */
function onlyBeforeDiverting(rule: BlockRule): BlockRule {
  return (service, input) => (currentSleep(service.state) ? undefined : rule(service, input));
}
