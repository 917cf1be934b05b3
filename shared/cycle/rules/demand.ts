// How the cycle asks the demand sources, and what follows if they are all idle.

import { why } from "../../api/reasons.ts";
import type { ServiceState } from "../../api/state.ts";
import type { DecisionInput, ServiceInstance } from "../input.ts";
import type { Demand, DemandSource, Idle } from "../interfaces.ts";
import { IDLE } from "../interfaces.ts";
import type { Ask, Blocker, Cause, Wanted } from "../step.ts";

type Rule = (service: ServiceInstance, input: DecisionInput) => Blocker | Ask | undefined;

export function firstOf<Item, Result>(items: readonly Item[], test: (item: Item) => Result): Result | undefined {
  for (const item of items) {
    const result = test(item);
    if (result) return result;
  }
  return undefined;
}

function demandRule(cost: DemandSource["cost"], counts: Demand["is"][]): Rule {
  return (service, input) =>
    firstOf(input.sources, (source) => {
      const demand = source.cost === cost ? source.evaluate(service, input) : IDLE;
      return "needs" in demand || (demand.is !== "idle" && counts.includes(demand.is)) ? demand : undefined;
    });
}

/** Applies if a source of this cost is active. */
export function activeDemand(cost: DemandSource["cost"]): Rule {
  return demandRule(cost, ["active"]);
}

/** Applies unless every source of this cost is idle. */
export function activeOrUnknownDemand(cost: DemandSource["cost"]): Rule {
  return demandRule(cost, ["active", "unknown"]);
}

export function tooEarlyToMeasure(service: ServiceInstance, input: DecisionInput): Blocker | undefined {
  return firstOf(input.sources, (source) => source.tooEarlyToMeasure?.(service, input));
}

export function demandReads({ sources }: DecisionInput): Wanted[] {
  return sources.flatMap(({ reads = {} }) => Object.keys(reads) as Wanted[]);
}

function idleVerdicts(service: ServiceInstance, input: DecisionInput): Idle[] {
  const verdicts = input.sources.map((source) => source.evaluate(service, input));
  return verdicts.flatMap((demand) => ("is" in demand && demand.is === "idle" ? demand : []));
}

export function frontOrCoverUnproven(service: ServiceInstance, input: DecisionInput): Blocker | Ask | undefined {
  const proof = service.front.prove(service, input);
  if (!("cover" in proof)) return proof;
  const { cover } = proof;
  return cover && firstOf(idleVerdicts(service, input), (idle) => idle.checkCover?.(cover));
}

/** For a service that nothing blocks: why it sleeps, and which spoke serves its requests. */
export function proposedSleep(
  service: ServiceInstance,
  input: DecisionInput,
): { cause: Cause; cover: string | undefined; state: ServiceState } {
  const proof = service.front.prove(service, input);
  const cover = "cover" in proof ? proof.cover : undefined;
  const verdicts = idleVerdicts(service, input);
  return {
    cause: firstOf(verdicts, (idle) => idle.explain?.(cover)) ?? why("Idle", "Nothing is using it."),
    cover: cover?.state.name,
    state: firstOf(verdicts, (idle) => idle.state) ?? service.state,
  };
}
