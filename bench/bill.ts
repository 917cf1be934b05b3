import { sum } from "../shared/api/collections.ts";
import { DAY, MINUTE } from "../shared/api/time.ts";
import { loadTrace, type Trace } from "../shared/input/trace-file.ts";
import { DEFAULT_PRICES, MONTH_MS, spillPrice } from "../shared/operate/prices.ts";
import { noRequests, sendRequests } from "../sim/client.ts";
import { World } from "../sim/world.ts";
import { Bill, fixedCharges } from "./fleet/bill.ts";
import { addServices, spokeNames } from "./fleet/build.ts";
import { fleetTrace, printColumns } from "./support/measure.ts";

const SERVICES = 50;
const SPOKES = spokeNames(3);
const WARM_UP_MS = DAY / 2;
const MEASURED_MS = DAY;

type Spec = Record<string, unknown>;

const CASES: Record<string, Spec> = {
  "Fixed, holding": { minWarmSpokes: 0 },
  "Adaptive, spilling": { sleep: { policy: "Adaptive" } },
};

function drive(world: World, trace: Trace, spec: Spec): { spilled: number } {
  const { clock, random } = world.cloud;
  const fleet = addServices(world, SERVICES, SPOKES, spec);
  const workloads = fleet.flatMap((service) => service.workloads);
  const series = [...trace.series.values()];
  const requests = noRequests();
  clock.every(MINUTE, 0, () => {
    const minute = (clock.now() - trace.start) / MINUTE;
    for (const [index, workload] of workloads.entries()) {
      const count = series[Math.floor((index * series.length) / workloads.length)]?.[minute] ?? 0;
      for (let sent = 0; sent < count; sent++)
        clock.after(random.next() * MINUTE, () => sendRequests(workload, 1, requests));
    }
  });
  for (const { claim } of fleet) world.apply(claim);
  return requests;
}

async function measure(trace: Trace, spec: Spec, fixed: number): Promise<Record<string, number>> {
  const world = new World({ start: trace.start, seed: 1 });
  const bill = new Bill(world);
  const requests = drive(world, trace, spec);
  await world.runFor(WARM_UP_MS);
  const spilledBefore = requests.spilled;
  const parts = { ...(await bill.monthOf(MEASURED_MS)), "The hub's and spokes' fixed charges": fixed };
  const spilled = ((requests.spilled - spilledBefore) * MONTH_MS) / MEASURED_MS;
  const total = sum(Object.values(parts), Number);
  const rows = {
    ...parts,
    "Total (target 1.00)": total,
    "Apart: spilled requests": spillPrice(DEFAULT_PRICES, spilled),
    "  how many": spilled,
  };
  return Object.fromEntries(
    Object.entries(rows).map(([row, value]) => [row, Number((value / SERVICES / SPOKES.length).toFixed(3))]),
  );
}

const trace = loadTrace(fleetTrace());
const fixed = fixedCharges(SPOKES);
const columns: Record<string, Record<string, number>> = {};
for (const [name, spec] of Object.entries(CASES)) columns[name] = await measure(trace, spec, fixed);
console.log(
  `Dollars a month for each service in each spoke, with ${SERVICES} services in ${SPOKES.length} spokes (simulated):`,
);
printColumns(columns);
