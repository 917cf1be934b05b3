// The services of one environment sleep when all of them are quiet, and wake when any of them does.

import { claimId } from "../api/claim.ts";
import { why } from "../api/reasons.ts";
import type { ServiceState } from "../api/state.ts";
import { MINUTE } from "../api/time.ts";
import { type ClaimedService, isInternal, isUp, peersOf, uses } from "../cycle/dependencies.ts";
import type { DecisionInput, ServiceInstance } from "../cycle/input.ts";
import { IDLE } from "../cycle/interfaces.ts";
import { currentSleep, currentWake } from "../cycle/phases.ts";
import type { Source } from "./source.ts";

const RECHECK_MS = 5 * MINUTE;

function isInUse(state: ServiceState): boolean {
  if (currentSleep(state)) return currentWake(state)?.goal === "serve";
  return state.lastSeen?.started !== false && !state.quiet;
}

/** Nothing holds a call to an internal service, so it goes to sleep only once all that may call it have. */
function awaited(service: ServiceInstance, input: DecisionInput): ClaimedService | undefined {
  const self = { claim: input.claim, state: service.state };
  // Of two that call each other, neither could go first.
  const mayCall = (peer: ClaimedService): boolean => !isInternal(peer.state) || (uses(peer, self) && !uses(self, peer));
  return peersOf(service, input).find(
    (peer) => isInUse(peer.state) || (isInternal(self.state) && mayCall(peer) && isUp(peer.state, input.claim)),
  );
}

/** It comes last, so a service that it keeps awake is quiet by every other source. */
export const environment: Source = {
  cost: "billed",
  canWake: (service, input) =>
    input.claim.spec.environment !== undefined && (input.fastPath || peersOf(service, input).length > 0),

  evaluate(service, input) {
    const peer = awaited(service, input);
    if (!peer) return IDLE;
    const cause = why("EnvironmentInUse", `${claimId(peer.claim)} is in its environment, and is not asleep.`);
    return { is: "active", ...cause, planned: true, recheckAt: input.now + RECHECK_MS };
  },

  /** Once it waits for nobody, its own demand is read again at once. */
  track(service, input) {
    const { state } = service;
    const waiting = state.trafficCheck?.why.reason === "EnvironmentInUse";
    return waiting && !input.fastPath && !awaited(service, input) ? { ...state, trafficCheck: undefined } : state;
  },
};
