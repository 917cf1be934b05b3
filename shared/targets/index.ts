import type { Discovery } from "../api/state.ts";
import type { Observation } from "../cycle/input.ts";
import type { ActionKind, Reads, Target } from "../cycle/interfaces.ts";
import type { DiscoveryRequest, ServiceIo } from "../store/spoke-access.ts";
import { ecsService } from "./ecs-service/index.ts";

/** A target, with the parts that read and write AWS. */
export interface TargetKind extends Target {
  discover(
    request: DiscoveryRequest,
    now: number,
  ): Promise<Pick<Discovery, "pools" | "raisedPools" | "scalingGoal" | "restoreRecord" | "healthChecked" | "findings">>;
  /** What every pass reads first. It is all that a wake needs. */
  read(io: ServiceIo): Promise<Observation>;
  reads: Reads<ServiceIo>;
  actions: Record<string, ActionKind<never, ServiceIo>>;
}

export const TARGETS = { ecsService } satisfies Record<string, TargetKind>;
