// Whether ebb may manage the service at all, and what operators and the claim's mode say.

import type { CapacityClaim } from "../../api/claim.ts";
import { admitsNamespace } from "../../api/config.ts";
import { TAGS } from "../../api/names.ts";
import type { Override } from "../../api/override.ts";
import type { Why } from "../../api/reasons.ts";
import { why } from "../../api/reasons.ts";
import { isoTime } from "../../api/time.ts";
import type { DecisionInput, ServiceInstance } from "../input.ts";
import { dryRunOf } from "../phases.ts";
import type { Blocker, WakeCause } from "../step.ts";
import { withTimer } from "../step.ts";

function obeying({ action, by, reason, until }: Override): WakeCause {
  const order = `${action === "Pause" ? "Paused" : "Held awake"} by ${by}`;
  const message = `${order} until ${until === undefined ? "it is resumed" : isoTime(until)}: ${reason}`;
  return { ...why("Overridden", message), planned: true };
}

/** Why the claim has no right to this service. */
export function unauthorized(service: ServiceInstance, namespace: string): Why | undefined {
  const { state, spec, config } = service;
  if (!config)
    return why("SpokeNotRegistered", `There is no spoke ${state.name}. Add it to ebb.yaml, or correct the name.`);
  if (!spec) return why("Released", "The claim no longer names this service.");
  const refuse = (message: string): Why => why("NamespaceNotAllowed", message);
  if (!admitsNamespace(config, namespace))
    return refuse(`The namespace ${namespace} may not use ${state.name}. Add it to the spoke in ebb.yaml.`);
  const status = service.target.status(service);
  if (!status?.exists || (status.namespace ?? namespace) === namespace) return undefined;
  return refuse(`The service's ${TAGS.namespace} tag names another namespace. Claim it from there.`);
}

function whyUnmanaged(service: ServiceInstance, claim: CapacityClaim): Why | undefined {
  const refusal = unauthorized(service, claim.metadata.namespace);
  if (refusal) return refusal;
  const { cluster, service: name, discovery, override } = service.state;
  if (discovery?.heldBy)
    return why(
      "HeldByAnotherClaim",
      `The claim ${discovery.heldBy} holds this service. Unless it is letting go, delete one of the two.`,
    );
  if (override?.action === "Pause") return obeying(override);
  if (claim.spec.mode === "Paused") return why("Paused", "The claim is paused.");
  if (service.target.status(service)?.exists !== false) return undefined;
  return why("ServiceNotFound", `There is no active service ${name} in the cluster ${cluster}. Check both names.`);
}

/** Why ebb must leave the service as it found it, with none of its own resources. */
export function unmanaged(service: ServiceInstance, { claim }: Pick<DecisionInput, "claim">): WakeCause | undefined {
  const cause = whyUnmanaged(service, claim);
  return cause && { ...cause, planned: true };
}

export function isEnforced(service: ServiceInstance, input: DecisionInput): boolean {
  return input.claim.spec.mode === "Enforce" && !unmanaged(service, input);
}

export function modeChanged({ state }: ServiceInstance, { claim }: DecisionInput): WakeCause | undefined {
  const { mode } = claim.spec;
  const dryRun = dryRunOf(state) !== undefined;
  if ((mode === "Observe") === dryRun) return undefined;
  return { ...why(dryRun ? "ClaimChanged" : "Observing", `The mode is now ${mode}.`), planned: true };
}

export function heldAwake({ state: { override } }: ServiceInstance, input: DecisionInput): Blocker | undefined {
  const circle = input.dependencyCycle?.join(" > ");
  if (circle) return why("DependencyCycle", `dependsOn goes round in a circle: ${circle}. Remove one link.`);
  return override && { ...obeying(override), requeue: override.until ? withTimer(override.until) : undefined };
}
