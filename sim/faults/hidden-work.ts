// Hidden work in a fuzz run: a queue that no claim lists, and jobs that show only in CPU.

import { MINUTE, SECOND } from "../../shared/api/time.ts";
import { showHiddenWork } from "../hidden-work.ts";
import type { Harness } from "./harness.ts";
import type { Rng } from "./rng.ts";

const EVENTS = 4;

/** Call it before the claims are applied. */
export function startHiddenWork(harness: Harness, rng: Rng, forMs: number): void {
  const workloads = harness.workloadsAt({ service: "web" });
  if (!rng.chance(0.12) || workloads.length === 0) return;
  for (const workload of workloads) {
    workload.queue = workload.region.workQueue("unlisted");
    workload.queue.addWorker({ service: workload.service, jobMs: 20 * SECOND, protectsTasks: false });
    const queueShownBy = rng.pick(["role", "role", "stepScaling", "targetTracking"] as const);
    showHiddenWork(workload, { queueShownBy, restingCpu: rng.pick([2, 30]) });
  }
  for (let count = 0; count < EVENTS; count++) {
    const at = { service: "web", spoke: rng.pick(workloads).spoke };
    const event = rng.chance(0.6) ? ({ do: "sendMessages" } as const) : ({ do: "compute", for: "10m" } as const);
    harness.clock.after(rng.next() * (forMs - MINUTE), () => harness.inject({ ...event, ...at }));
  }
}
