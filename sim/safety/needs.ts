// What the cloud itself shows of a service's work that passes no load balancer: its messages, and its callers.

import type { Workload } from "../workload.ts";
import type { World } from "../world.ts";

/** Whether its queue still holds a message from before that time. */
export function hasMessage({ queue }: Workload, sentBefore: number): boolean {
  const messages = queue ? [...queue.visible, ...queue.inFlight, ...queue.delayed] : [];
  return messages.some(({ sentAt }) => sentAt < sentBefore);
}

export function callersOf(world: World, { region, service }: Workload): Workload[] {
  if (!service.settings.serviceConnect?.serves) return [];
  return [...world.workloads.values()].filter(
    (each) => each.region === region && each.calls.includes(service.settings.name),
  );
}
