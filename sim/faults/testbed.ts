import type { AuditEntry } from "../../shared/api/audit.ts";
import { API_VERSION, type CapacityClaim } from "../../shared/api/claim.ts";
import { configSchema, type SpokeConfig } from "../../shared/api/config.ts";
import { MINUTE, SECOND } from "../../shared/api/time.ts";
import { claimSchema } from "../../shared/claim/schema.ts";
import type { Assumptions } from "../cloud/place.ts";
import { SIMULATED_VPC } from "../workload.ts";
import { World } from "../world.ts";

export const SPOKES = ["eu-west-1", "us-east-1", "ap-northeast-1"] as const;
/** A Monday, at midnight. */
export const START = Date.UTC(2026, 0, 5);

/** A cloud in which a sleep and a wake take minutes, so that a short run holds several. */
const FAST_CLOUD: Partial<Assumptions> = {
  hostStartMs: [10 * SECOND, 30 * SECOND],
  hostStopMs: [5 * SECOND, 20 * SECOND],
  taskStartOnFargateMs: [5 * SECOND, 25 * SECOND],
  deregistrationDelayMs: 20 * SECOND,
  deregistrationLagMs: [SECOND, 4 * SECOND],
  taskStopMs: [2 * SECOND, 15 * SECOND],
  ruleSpreadMs: [2 * SECOND, 30 * SECOND],
  databaseStartMs: [30 * SECOND, 3 * MINUTE],
  databaseStopMs: [25 * SECOND, 2 * MINUTE],
};

const CONFIG = configSchema.parse({
  hub: { account: "100000000000", region: "us-east-1" },
  spokes: SPOKES.map((name, index) => ({
    name,
    account: `20000000000${index}`,
    region: name,
    residency: "everywhere",
    vpc: SIMULATED_VPC,
    loadBalancers: [{ name: "unused" }],
    settle: "45s",
  })),
});

/** `settings` holds what differs in a spoke's part of `ebb.yaml`. */
export function fastWorld(
  seed: number,
  settings: (spoke: string) => Partial<SpokeConfig> = () => ({}),
): { world: World; audit: AuditEntry[] } {
  const audit: AuditEntry[] = [];
  const onAudit = (entry: AuditEntry): void => void audit.push(entry);
  const config = { ...CONFIG, spokes: CONFIG.spokes.map((spoke) => ({ ...spoke, ...settings(spoke.name) })) };
  return { world: new World({ start: START, seed, config, assumptions: FAST_CLOUD, onAudit }), audit };
}

/** An Enforce claim that sleeps after a minute. `spills` lists its spokes, each with where it may spill to. */
export function fastClaim(name: string, spills: Record<string, string[]>, spec: object = {}): CapacityClaim {
  const spokes = Object.entries(spills).map(([spoke, spillTo]) => ({
    name: spoke,
    cluster: "apps",
    service: name,
    spillTo,
  }));
  return claimSchema.parse({
    apiVersion: API_VERSION,
    kind: "CapacityClaim",
    metadata: { name, namespace: "shop" },
    spec: { mode: "Enforce", spokes, sleep: { after: "1m" }, ...spec },
  });
}
