import type { Discovery } from "../api/state.ts";
import type { Observation } from "../cycle/input.ts";
import type { ActionKind, Front, Reads } from "../cycle/interfaces.ts";
import type { DiscoveryRequest, ServiceIo } from "../store/spoke-access.ts";
import { waker } from "./waker/index.ts";

/** A front, with the parts that read and write AWS. */
export interface FrontKind extends Front {
  discover(request: DiscoveryRequest): Promise<Pick<Discovery, FrontFacts>>;
  /** What every full pass reads, the healthy targets included. */
  read(io: ServiceIo, discovery: Discovery): Promise<Observation>;
  reads: Reads<ServiceIo>;
  actions: Record<string, ActionKind<never, ServiceIo>>;
}

type FrontFacts = "bindings" | "listeners" | "wakerGroups" | "quotas" | "findings";

export const FRONTS = { waker } satisfies Record<string, FrontKind>;
