import type * as z from "zod";
import type { CelRule } from "../api/cel.ts";
import type { CapacityClaim, ClaimSpec } from "../api/claim.ts";
import type { Location } from "../api/names.ts";
import type { AlarmSpec, ScalingView, ServiceView } from "../api/observed.ts";
import type { Discovery, ServiceState } from "../api/state.ts";
import type { SpokeReader } from "../aws/reader.ts";
import type { DecisionInput, ServiceInstance } from "../cycle/input.ts";
import type { DemandSource, Reads } from "../cycle/interfaces.ts";

interface Statement {
  sid: string;
  actions: string[];
  resources: string[];
}

/** A CloudWatch alarm that ebb keeps for each service. When it fires, the service gets a pass. */
export interface OwnAlarm {
  /** It means demand, so its pass takes the fast path. Otherwise it means that the service may be idle. */
  wakes: boolean;
  /** Undefined if the service needs none. `description` says what it means. */
  spec(service: ServiceInstance, input: DecisionInput): Omit<AlarmSpec, "name"> | undefined;
}

export interface DiscoveryInput {
  claim: CapacityClaim;
  /** With the last discovery, if there was one. */
  state: ServiceState;
  service: ServiceView | undefined;
  scaling: ScalingView | undefined;
  config: Location;
  now: number;
}

export type Discovered = Partial<Discovery>;

/** A demand source, with all that it brings to the claim's schema, the spoke's role and CloudWatch. */
export interface Source extends DemandSource {
  /** Its fields in a claim's `spec`. Each is optional or has a default, since stored claims may predate it. */
  fields?: z.ZodRawShape;
  /** The spokes that its fields name, by path, and the API server's twin of the check that the claim lists them. */
  spokesNamed?: { list(spec: ClaimSpec): [PropertyKey[], string][]; rule: CelRule };
  /** What its reads need in the spoke's region. */
  permissions?(spoke: Location): Statement[];
  /** What it keeps between passes, and what it finds wrong with the set-up. */
  discover?(reader: SpokeReader, input: DiscoveryInput): Promise<Discovered>;
  reads?: Reads<SpokeReader>;
  /** By the last part of each alarm's name. */
  alarms?: Record<string, OwnAlarm>;
  /** The user's own alarms that it reads. A change in one causes a pass. */
  usersAlarms?(spec: ClaimSpec, spoke: string): string[];
}
