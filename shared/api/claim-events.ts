import { type ClaimOrSet, isSet, SET_CHANGED, SET_DELETED } from "./claim-set.ts";
import { CLAIM_CHANGED, CLAIM_DELETED } from "./events.ts";

/** The event by which the hub hears of a claim or a set, whoever applies it. Its source is `CLAIM_SOURCE`. */
export function eventAbout(object: ClaimOrSet, deleted: boolean): { type: string; detail: Record<string, unknown> } {
  return isSet(object)
    ? { type: deleted ? SET_DELETED : SET_CHANGED, detail: { set: object } }
    : { type: deleted ? CLAIM_DELETED : CLAIM_CHANGED, detail: { claim: object } };
}
