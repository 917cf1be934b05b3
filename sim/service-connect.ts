// Calls between simulated services. The caller's proxy fails a call at once if the callee has no healthy task.

import type { Application } from "./cloud/http.ts";
import type { Region } from "./cloud/region.ts";
import type { Service } from "./cloud/service.ts";

export const CALLEE_DOWN_HEADER = "x-callee-down";

interface Caller {
  cluster: string;
  service: string;
  calls?: string[];
}

function calleesOf(region: Region, { cluster, calls = [] }: Omit<Caller, "service">): Service[] {
  return calls.flatMap((name) => region.services.get(`${cluster}/${name}`) ?? []);
}

function countCalls({ metrics }: Region, { cluster, service, calls = [] }: Caller): void {
  for (const callee of calls) {
    const dimensions = { TargetDiscoveryName: callee, ServiceName: service, ClusterName: cluster };
    metrics.series("AWS/ECS", "RequestCountPerTarget", dimensions).add(1);
  }
}

/** The application, which first calls each of its callees. It has done so once when the simulation starts. */
export function withCalls(region: Region, caller: Caller, application: Application): Application {
  if (!caller.calls?.length) return application;
  countCalls(region, caller);
  return (request) => {
    const down = calleesOf(region, caller).find((callee) => callee.healthyTasks === 0);
    if (down) return { status: 502, headers: { [CALLEE_DOWN_HEADER]: [down.settings.name] }, body: Buffer.alloc(0) };
    countCalls(region, caller);
    return application(request);
  };
}
