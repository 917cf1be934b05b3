// The events by which a service's own plans, alarms and hosts change what capacity it needs or has.

import { milliseconds } from "../../shared/api/duration.ts";
import type { Harness } from "./harness.ts";
import type { Doing } from "./injected-event.ts";

export function scheduleScaling(harness: Harness, injected: Doing<"scheduleScaling">): void {
  const { schedule, name = schedule, timeZone, minimum: min, maximum: max } = injected;
  const [startsAt, endsAt] = [injected.startsIn, injected.endsIn].map((span) =>
    span === undefined ? undefined : harness.clock.now() + milliseconds(span),
  );
  for (const workload of harness.workloadsAt(injected))
    harness.ownerOf(workload).schedule({ name, schedule, timeZone, startsAt, endsAt, min, max });
}

export function predictScaling(harness: Harness, injected: Doing<"predictScaling">): void {
  for (const { scaling } of harness.workloadsAt(injected))
    scaling.predict(injected.count, harness.clock.now() + milliseconds(injected.for));
}

export function fireAlarm(harness: Harness, injected: Doing<"fireAlarm">): void {
  for (const { alarms } of new Set(harness.workloadsAt(injected).map(({ region }) => region))) {
    alarms.setState(injected.alarm, "ALARM");
    harness.clock.after(milliseconds(injected.for), () => alarms.setState(injected.alarm, "OK"));
  }
}

/** Each pool loses one host: one with a task of the service, if there is any. */
export function loseHost(harness: Harness, injected: Doing<"loseHost">): void {
  const pools = new Map(harness.workloadsAt(injected).map(({ provider, service }) => [provider, service]));
  for (const [provider, service] of pools) {
    const host = [...service.tasks].find((task) => task.host)?.host ?? [...(provider?.hosts.values() ?? [])][0];
    const instance = host && provider?.group.instances.get(host.instanceId);
    if (!provider || !host || !instance || instance.state === "Terminating") continue;
    host.status = "DRAINING";
    for (const workload of harness.workloadsAt({})) harness.ownerOf(workload).loseTasksOn(host);
    for (const task of [...host.tasks]) task.kill();
    provider.group.terminate(instance);
  }
}
