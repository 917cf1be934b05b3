import type { ClaimSpec } from "../api/claim.ts";
import type { ServiceName } from "../api/names.ts";
import { alarmName } from "../api/names.ts";
import { busyAlarms } from "./busy-alarms.ts";
import { callers } from "./callers.ts";
import { connections } from "./connections.ts";
import { cpu } from "./cpu/index.ts";
import { environment } from "./environment.ts";
import { plannedScaling } from "./planned-scaling.ts";
import { queues } from "./queues/index.ts";
import { requests } from "./requests/index.ts";
import { schedule } from "./schedule.ts";
import { onlyWhileAsleep, schedulePolicy } from "./schedule-policy.ts";
import type { Source } from "./source.ts";
import { wakerReports } from "./waker-reports.ts";

/** A service sleeps when all of these are idle, and wakes when one is active. The first active one gives the reason. */
export const DEMAND_SOURCES: readonly Source[] = [
  // A request waits at the waker, or a message in a queue.
  wakerReports,
  // A keepAwake window is open.
  schedule,
  // Under the Schedule policy, a request has woken it lately.
  schedulePolicy,
  // A scheduled action raises its minimum, or predictive scaling wants tasks.
  plannedScaling,
  // A busyWhen alarm fires.
  busyAlarms,
  // A service that calls this one is up.
  callers,
  // A queue has a message, or has had one lately.
  queues,
  // The load balancer has counted requests, or the Adaptive policy expects some.
  onlyWhileAsleep(requests),
  // A WebSocket, a stream or a long request is open, or may be.
  connections,
  // Its CPU is well above its resting level.
  cpu,
  // Another service of its environment is in use. This one must come last.
  environment,
];

/** By the last part of each alarm's name. */
export const OWN_ALARMS = new Map(DEMAND_SOURCES.flatMap((source) => Object.entries(source.alarms ?? {})));

/** The name of every alarm that ebb may keep for a service. */
export function alarmNames(claim: string, service: ServiceName): Record<string, string> & { asleep: string } {
  const names = [...OWN_ALARMS.keys()].map((kind) => [kind, alarmName(claim, service, kind)]);
  return { ...Object.fromEntries(names), asleep: alarmName(claim, service, "asleep") };
}

export function usersAlarms(spec: ClaimSpec, spoke: string): string[] {
  return DEMAND_SOURCES.flatMap((source) => source.usersAlarms?.(spec, spoke) ?? []);
}

/** The names of the service's alarms that mean demand, or of those that mean that it may be idle. */
export function ownAlarms(claim: string, service: ServiceName, wakes: boolean): string[] {
  return [...OWN_ALARMS].flatMap(([kind, alarm]) => (alarm.wakes === wakes ? alarmName(claim, service, kind) : []));
}
