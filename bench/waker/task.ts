// The waker's process in the benchmark. It takes its settings, and then names of services to wake, from its parent.

import { once } from "node:events";
import { systemClock } from "../../shared/api/time.ts";
import { type LoneWakerSettings, startLoneWaker } from "./lone-waker.ts";

export interface TaskSettings extends Pick<LoneWakerSettings, "routes" | "limits" | "ca"> {
  /** The port of each service's healthy task, if it has one. */
  tasks: Record<string, number>;
}

const [{ tasks, ...settings }] = (await once(process, "message")) as [TaskSettings];
const { waker, ports } = await startLoneWaker({
  ...settings,
  tasks: (service) => (tasks[service] ? [tasks[service]] : []),
  clock: systemClock,
});
process.on("message", (started: TaskSettings["tasks"]) => {
  Object.assign(tasks, started);
  process.send?.(waker.open);
});
process.on("disconnect", () => process.exit());
process.send?.(ports);
