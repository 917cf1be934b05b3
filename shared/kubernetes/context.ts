import type { ClaimOrSet, SetStatusDetail } from "../api/claim-set.ts";
import type { StatusDetail } from "../api/status.ts";
import type { Telemetry } from "../api/telemetry.ts";
import type { Listing } from "../store/store.ts";
import type { KubeApi } from "./kube-api.ts";
import type { BridgeMetrics } from "./metrics.ts";
import type { TaskHealth } from "./tasks.ts";
import type { Timing } from "./timing.ts";

export type Log = Pick<Telemetry, "info" | "warn">;

export interface ClaimEvent {
  claim: ClaimOrSet;
  deleted: boolean;
}

export type StatusReport = StatusDetail | SetStatusDetail;

/** What the bridge needs from the control plane, which runs on AWS or in the simulator. */
export interface ControlPlane {
  /** Sends up to ten events. Returns, for each in order, why it was refused, or undefined if it was accepted. */
  send(events: readonly ClaimEvent[], signal: AbortSignal): Promise<(string | undefined)[]>;
  /** Waits for statuses and removes them from the queue. If one is then lost, the comparison repairs it. */
  receive(signal: AbortSignal): Promise<StatusReport[]>;
  list(): Promise<Listing>;
  heartbeat(signal: AbortSignal): Promise<void>;
}

export interface Bridge {
  kube: KubeApi;
  controlPlane: ControlPlane;
  /** Unique to this process, even across restarts of the same pod. */
  identity: string;
  timing: Timing;
  metrics: BridgeMetrics;
  log: Log;
}

/** The bridge while it is the leader. Its in-memory state is discarded when leadership ends. */
export interface LeaderContext extends Bridge {
  /** Aborts when leadership ends. */
  signal: AbortSignal;
  health: TaskHealth;
}
