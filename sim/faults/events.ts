import type { CapacityClaim } from "../../shared/api/claim.ts";
import { type ClaimOrSet, SET_DELETED } from "../../shared/api/claim-set.ts";
import { CLAIM_DELETED, CLAIM_SOURCE } from "../../shared/api/events.ts";
import { STATUS_SOURCE } from "../../shared/api/status.ts";
import { DAY, isoTime, MINUTE, SECOND } from "../../shared/api/time.ts";
import type { BusEvent } from "../cloud/event-bus.ts";
import type { Range } from "../cloud/random.ts";
import type { FaultContext } from "./worker.ts";

const DELAY_MS: Range = [SECOND, 10 * MINUTE];
const REMEMBERED = 50;

export interface Announced<Kind = CapacityClaim> {
  claim: Kind;
  deleted: boolean;
}

function dayOld(event: BusEvent): BusEvent {
  const back = (time: string): string => isoTime(Date.parse(time) - DAY);
  const { at } = event.detail;
  return {
    ...event,
    time: back(event.time),
    detail: { ...event.detail, ...(typeof at === "string" && { at: back(at) }) },
  };
}

/** Loses, repeats and delays what reaches the hub's bus. `onClaim` hears what the cluster holds, whatever becomes of its event. */
export function disturbEvents(context: FaultContext, onClaim: (announced: Announced<ClaimOrSet>) => void): void {
  const { world, clock, rng, conditions } = context;
  const { bus } = world.controlPlane;
  const past: BusEvent[] = [];
  const resent = new WeakSet<BusEvent>();
  const resend = (event: BusEvent): void => {
    const copy = { ...event };
    resent.add(copy);
    clock.after(conditions.delay(DELAY_MS), () => bus.put(copy, true));
  };

  bus.loses = (event) => {
    if (event.source === STATUS_SOURCE || resent.has(event)) return false;
    if (event.source === CLAIM_SOURCE)
      onClaim({
        claim: (event.detail.claim ?? event.detail.set) as ClaimOrSet,
        deleted: [CLAIM_DELETED, SET_DELETED].includes(event["detail-type"]),
      });
    const spoke = world.config.spokes.find(
      ({ account, region }) => account === event.account && region === event.region,
    );
    const from = spoke?.name;
    if (past.push(event) > REMEMBERED) past.shift();
    if (conditions.strikes("oldEvents", from)) resend(dayOld(rng.pick(past)));
    if (conditions.strikes("repeatedEvents", from)) resend(event);
    if (conditions.strikes("lostEvents", from)) return true;
    const cutOff =
      from !== undefined && (conditions.inForce("spokeCutOff", from) ?? conditions.inForce("spokeDown", from));
    if (cutOff || conditions.inForce("hubDown")) return true;
    const delayed = conditions.strikes("delayedEvents", from);
    if (delayed) resend(event);
    return delayed;
  };
}
