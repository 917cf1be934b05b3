import type { CapacityClaim, ClaimSpoke } from "../api/claim.ts";
import type { SpokeConfig } from "../api/config.ts";
import { milliseconds } from "../api/duration.ts";
import type { DemandCause, WakingRequest } from "../api/events.ts";
import type { AlarmView, Reading, ScalingView, ServiceView } from "../api/observed.ts";
import { known } from "../api/observed.ts";
import type { Why } from "../api/reasons.ts";
import type { SelfWake } from "../api/route.ts";
import type { ClaimRecord, DatabaseRecord, Discovery, ServiceState } from "../api/state.ts";
import type { DemandSource, Front, Target } from "./interfaces.ts";

/**
 * What one pass has read about one service. An absent field was not read.
 * A source, front or target adds its own fields from its own file, with `declare module`.
 */
export interface Observation {
  /** Whether the spoke answered at all. */
  answered?: boolean;
  service?: Reading<ServiceView | undefined>;
  scaling?: Reading<ScalingView | undefined>;
  discovery?: Reading<Discovery>;
  /** Healthy tasks in the emptiest of the target groups that get its traffic, or by ECS's word if it has none. The waker is never one. */
  healthy?: Reading<number>;
  alarms?: Reading<ReadonlyMap<string, AlarmView>>;
  selfWake?: Reading<SelfWake | undefined>;
  /** When the spoke's budget of sleeps lets this one start. */
  budgetSlot?: Reading<number>;
}

/** One service of a claim, in one spoke. */
export interface ServiceInstance {
  state: ServiceState;
  /** Undefined once the claim no longer names this service. */
  spec: ClaimSpoke | undefined;
  config: SpokeConfig | undefined;
  seen: Observation;
  /** What the waker, or a poll of its queues, has reported since the last pass. */
  reports: { cause: DemandCause; at: number; request?: WakingRequest; queue?: string }[];
  front: Front;
  target: Target;
}

/** Everything that a decision about one claim may use. */
export interface DecisionInput {
  id: string;
  claim: CapacityClaim;
  now: number;
  services: readonly ServiceInstance[];
  sources: readonly DemandSource[];
  /** Only services that may have demand were read, and only as far as a wake needs. */
  fastPath: boolean;
  /** The claims that name this one in `dependsOn`, or whose services call its own. */
  dependents: readonly ClaimRecord[];
  /** The claims that it or its environment may need, directly or not. */
  dependencies: readonly ClaimRecord[];
  /** The other claims of its environment. */
  peers: readonly ClaimRecord[];
  /** The databases that it and its dependencies name. */
  databases: readonly DatabaseRecord[];
  dependencyCycle: string[] | undefined;
  /** Why no service at all may start to sleep. */
  fleetHalt: Why | undefined;
}

export function isSame({ state: one }: ServiceInstance, { state: other }: ServiceInstance): boolean {
  return one.name === other.name && one.cluster === other.cluster && one.service === other.service;
}

/** The claim's services in its other spokes. */
export function others(service: ServiceInstance, { services }: DecisionInput): ServiceInstance[] {
  return services.filter((each) => !isSame(each, service));
}

/** How long a change to the front takes to reach every request. */
export function settleMs({ config }: ServiceInstance): number {
  return milliseconds(config?.settle ?? "0s");
}

export function revisionOf(service: ServiceInstance): string | undefined {
  const status = service.target.status(service);
  return status?.exists ? status.revision : undefined;
}

export function isFiring({ seen }: ServiceInstance, alarm: string): boolean {
  return known(seen.alarms)?.get(alarm)?.firing ?? false;
}
