// What 20 environments that are used in office hours cost with ebb, against always on. It runs one working day and one
// day off, and weighs them five to two.

import { sum } from "../shared/api/collections.ts";
import { DAY, HOUR, MINUTE } from "../shared/api/time.ts";
import { claimSchema } from "../shared/claim/schema.ts";
import { DEFAULT_PRICES, databaseHourPrice, MONTH_MS, taskHourPrice } from "../shared/operate/prices.ts";
import { noRequests, sendRequests } from "../sim/client.ts";
import type { Listener } from "../sim/cloud/elb.ts";
import type { Workload } from "../sim/workload.ts";
import { type WorkloadOptions, World } from "../sim/world.ts";
import { Bill, fixedCharges } from "./fleet/bill.ts";
import { START, spokeNames } from "./fleet/build.ts";
import { printColumns } from "./support/measure.ts";

const ENVIRONMENTS = 20;
const TARGET = 0.6;
const [SPOKE = ""] = spokeNames(1);
const OFFICE = { from: 9 * HOUR, to: 18 * HOUR };
const MEAN_GAP_MS = { request: MINUTE, job: 15 * MINUTE };
const WARM_UP_MS = 4 * HOUR;
const TASK_HOUR = taskHourPrice(DEFAULT_PRICES, { capacity: "fargate", cpu: 1024, memory: 2048 });
const DATABASE_HOUR = databaseHourPrice(DEFAULT_PRICES, "db.t4g.medium");
// Each database's 20 GB and the shared load balancer are billed whether or not anything sleeps.
const ALWAYS_MONTH = ENVIRONMENTS * 2.3 + 16.43;

const world = new World({ start: START - WARM_UP_MS, seed: 1 });
const { clock, random } = world.cloud;
const bill = new Bill(world);
const requests = noRequests();
let jobsSent = 0;

function addMember(environment: string, role: string, spec: object, options: WorkloadOptions): Workload {
  const service = `${environment}-${role}`;
  const claim = claimSchema.parse({
    apiVersion: "ebb.dev/v1alpha1",
    kind: "CapacityClaim",
    metadata: { name: service, namespace: "shop" },
    spec: { mode: "Enforce", environment, spokes: [{ name: SPOKE, cluster: "apps", service }], ...spec },
  });
  const [workload] = world.provide(claim, () => ({ capacity: "fargate", minTasks: 1, ...options }));
  if (!workload) throw new Error(`${service} was not created.`);
  world.apply(claim);
  return workload;
}

/** At random times through the first day's office hours. */
function inOfficeHours(meanGapMs: number, action: () => void): void {
  const gap = (): number => -Math.log(1 - random.next()) * meanGapMs;
  for (let at = OFFICE.from + gap(); at < OFFICE.to; at += gap()) clock.after(START + at - clock.now(), action);
}

let listener: Listener | undefined;
for (let index = 0; index < ENVIRONMENTS; index++) {
  const name = `env-${index}`;
  const host = `${name}.example.test`;
  const conditions = [{ Field: "host-header", HostHeaderConfig: { Values: [host] } }];
  const databases = [{ name }];
  const rule = { listener, priority: 1000 + index, conditions };
  const web = addMember(name, "web", {}, { host, rule, calls: [`${name}-api`] });
  addMember(name, "api", { databases }, { loadBalancer: "none", called: true });
  const { queue } = addMember(
    name,
    "worker",
    { databases, queues: [{ name }] },
    { loadBalancer: "none", jobTime: "3m" },
  );
  listener = web.listener;
  inOfficeHours(MEAN_GAP_MS.request, () => sendRequests(web, 1, requests));
  inOfficeHours(MEAN_GAP_MS.job, () => {
    queue?.send();
    jobsSent++;
  });
}

const { account, region: regionName } = world.spoke(SPOKE);
const region = world.cloud.region(account, regionName);
const databaseHours = (): number => sum([...region.databases.values()], (database) => database.billedHours());

async function monthOfSuchDays(): Promise<{ tasks: number; databases: number; ebb: number }> {
  const before = { tasks: region.compute.hours(), databases: databaseHours() };
  const ebb = sum(Object.values(await bill.monthOf(DAY)), Number);
  return {
    tasks: ((region.compute.hours() - before.tasks) * TASK_HOUR * MONTH_MS) / DAY,
    databases: ((databaseHours() - before.databases) * DATABASE_HOUR * MONTH_MS) / DAY,
    ebb,
  };
}

await world.runFor(WARM_UP_MS);
const [working, off] = [await monthOfSuchDays(), await monthOfSuchDays()];
const week = (part: keyof typeof working): number => (5 * working[part] + 2 * off[part]) / 7;
const column = (Tasks: number, Databases: number, ebb: number): Record<string, number> => {
  const parts = { Tasks, Databases, "Storage and the load balancer": ALWAYS_MONTH, "All of ebb": ebb };
  const rows = Object.entries({ ...parts, Total: sum(Object.values(parts), Number) });
  return Object.fromEntries(rows.map(([row, dollars]) => [row, Math.round(dollars)]));
};
const hours = (ENVIRONMENTS * MONTH_MS) / HOUR;
const alwaysOn = column(3 * hours * TASK_HOUR, hours * DATABASE_HOUR, 0);
const withEbb = column(week("tasks"), week("databases"), week("ebb") + fixedCharges([SPOKE]));
console.log(`Dollars a month for ${ENVIRONMENTS} environments (simulated):`);
printColumns({ "always on": alwaysOn, "with ebb": withEbb });

const saved = 1 - Number(withEbb.Total) / Number(alwaysOn.Total);
const jobs = (what: "done" | "killed"): number => sum([...region.workQueues.values()], (queue) => queue.jobs[what]);
console.log(`\nIt saves ${(100 * saved).toFixed(1)}% (target ${100 * TARGET}%).`);
console.log(`Of ${jobsSent} jobs, ${jobs("done")} were done and ${jobs("killed")} killed. Requests:`, requests);
if (!(saved >= TARGET) || jobs("done") !== jobsSent || jobs("killed") > 0) process.exitCode = 1;
