// What it costs to watch 1,000 sleeping workers' queues, and how soon a message wakes one.

import { HOUR, MINUTE, SECOND } from "../shared/api/time.ts";
import { claimSchema } from "../shared/claim/schema.ts";
import { World } from "../sim/world.ts";
import { Bill } from "./fleet/bill.ts";
import { addServices, fleetConfig, START, spokeNames } from "./fleet/build.ts";
import { percentile, printColumns } from "./support/measure.ts";

const QUEUES = 1000;
const WOKEN = 100;
const TARGETS = { dollars: 0.2, wakeSeconds: 30 };

const spokes = spokeNames(1);
const config = fleetConfig(spokes, {
  hub: { account: "100000000000", region: spokes[0] },
  limits: { sleepsPerMinute: 200 },
});
const world = new World({ start: START, seed: 1, config });
const { clock, random } = world.cloud;
const bill = new Bill(world);
const fleet = addServices(
  world,
  QUEUES,
  spokes,
  { minWarmSpokes: 0, sleep: { after: "1m" } },
  { loadBalancer: "none" },
);
const workers = fleet.flatMap(({ claim, workloads }) => {
  const queue = { name: claim.metadata.name };
  world.apply(claimSchema.parse({ ...claim, spec: { ...claim.spec, queues: [queue] } }));
  return workloads.map(({ region, service }) => ({ service, queue: region.workQueue(queue.name) }));
});
while (workers.some(({ service }) => service.tasks.size > 0)) {
  if (clock.now() > START + 6 * HOUR) throw new Error("The workers did not all fall asleep.");
  await world.runFor(5 * MINUTE);
}
await world.runFor(20 * MINUTE);

const parts = await bill.monthOf(30 * MINUTE);
const perQueue = Object.entries(parts).map(([part, dollars]) => [part, Number((dollars / QUEUES).toFixed(3))] as const);
console.log(`Dollars a month for each of ${QUEUES} sleeping workers (simulated):`);
printColumns({ asleep: Object.fromEntries(perQueue) });

const waits: number[] = [];
for (const { service, queue } of workers.slice(0, WOKEN)) {
  clock.after(random.next() * 5 * MINUTE, () => {
    const sentAt = clock.now();
    queue.send();
    clock.after(2 * MINUTE, () => waits.push(service.desiredCount > 0 ? service.countChangedAt - sentAt : Infinity));
  });
}
await world.runFor(8 * MINUTE);

// All of the hub's Lambda and SQS use is counted, though some of it is for the sweep and the routine passes.
const polling = ["Polls of queues", "Lambda: reconcile, sweep and agent", "EventBridge and SQS"];
const dollars = polling.reduce((sum, part) => sum + (parts[part] ?? Number.NaN), 0) / QUEUES;
const [median, longest] = [0.5, 1].map((share) => percentile(share, waits) / SECOND);
console.log(`\nPolling costs at most $${dollars.toFixed(3)} a queue a month (target ${TARGETS.dollars}).`);
console.log(`From a message to the task count: ${median} s, and ${longest} s at most (target ${TARGETS.wakeSeconds}).`);
if (!(dollars < TARGETS.dollars && Number(longest) <= TARGETS.wakeSeconds)) process.exitCode = 1;
