import { App, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { ControlPlane } from "../infra/control-plane/control-plane.ts";
import { Spoke } from "../infra/spoke/spoke.ts";
import { sum } from "../shared/api/collections.ts";
import type { Location } from "../shared/api/names.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../shared/api/time.ts";
import { loadTrace, type Trace } from "../shared/input/trace-file.ts";
import { DEFAULT_PRICES, MONTH_MS, spillPrice, taskHourPrice, WAKER_TASK } from "../shared/operate/prices.ts";
import { noRequests, sendRequests } from "../sim/client.ts";
import { World } from "../sim/world.ts";
import { addServices, fleetConfig, spokeNames } from "./fleet/build.ts";
import { FleetMeter } from "./fleet/meter.ts";
import { fleetTrace, printColumns, scratchFolder } from "./support/measure.ts";

const SERVICES = 50;
const SPOKES = spokeNames(3);
const WARM_UP_MS = DAY / 2;
const MEASURED_MS = DAY;
const FUNCTION_GB = 0.5;
// Lambda logs three lines of its own for each invocation. Audit entries are counted separately.
const LOG_BYTES = 450;
// Lambda keeps five long polls of 20 s open, and the bridge one.
const IDLE_POLLS = (6 * MONTH_MS) / (20 * SECOND);
// As if every counter were sent in every hour.
const CUSTOM_METRICS = 8 + 6 * SPOKES.length;
// The bridge compares the table with the cluster this often, with a scan like the sweep's.
const BRIDGE_SCAN_SHARE = 1 / 5;

/** US dollars, in us-east-1. docs/results.md says how far they can be trusted. */
const PRICE = {
  alarmMetric: 0.1,
  customMetric: 0.3,
  dashboard: 3,
  key: 1,
  invocation: 0.2e-6,
  gbSecond: 0.0000133334,
  writeUnit: 0.625e-6,
  readUnit: 0.125e-6,
  event: 1e-6,
  queueRequest: 0.4e-6,
  metricRead: 0.01e-3,
  cloudWatchCall: 0.01e-3,
  logGb: 0.5,
  // A year's worth in the table, its two indexes and its backups.
  auditGb: 12 * (3 * 0.25 + 0.2),
};

type Spec = Record<string, unknown>;

const CASES: Record<string, Spec> = {
  "Fixed, holding": { minWarmSpokes: 0 },
  "Adaptive, spilling": { sleep: { policy: "Adaptive" } },
};

/** Dollars a month for what the control plane's and the spokes' stacks hold, on existing networks. */
function fixedCharges(): number {
  const config = fleetConfig(SPOKES, { hub: { account: "100000000000", region: SPOKES[0] } });
  const app = new App({ outdir: scratchFolder() });
  const stackIn = (id: string, { account, region }: Location): Stack =>
    new Stack(app, id, { env: { account, region } });
  const parts = [
    new ControlPlane(stackIn("hub", config.hub), "ControlPlane", { config }),
    ...config.spokes.map((spoke) => new Spoke(stackIn(spoke.name, spoke), "Spoke", { config, name: spoke.name })),
  ];
  const all = (type: string): { Properties?: { Metrics?: { MetricStat?: unknown }[] } }[] =>
    parts.flatMap((part) => Object.values(Template.fromStack(Stack.of(part)).findResources(type)));
  const alarmMetrics = sum(
    all("AWS::CloudWatch::Alarm"),
    ({ Properties }) => Properties?.Metrics?.filter((each) => each.MetricStat).length ?? 1,
  );
  return (
    alarmMetrics * PRICE.alarmMetric +
    all("AWS::CloudWatch::Dashboard").length * PRICE.dashboard +
    all("AWS::KMS::Key").length * PRICE.key +
    CUSTOM_METRICS * PRICE.customMetric +
    IDLE_POLLS * PRICE.queueRequest
  );
}

/** Dollars so far for what is billed by use. */
function spent(world: World, meter: FleetMeter, events: number): Record<string, number> {
  const { reconcile, sweep, agent } = meter.functions;
  const wakerHours = sum([...world.controlPlane.spokes.values()], ({ waker }) => waker.compute.hours());
  const run = ({ invocations, ms }: typeof agent): number =>
    invocations * (PRICE.invocation + (LOG_BYTES / 1e9) * PRICE.logGb) + (ms / SECOND) * FUNCTION_GB * PRICE.gbSecond;
  const { units, auditBytes } = meter.tables;
  return {
    "Lambda: reconcile, sweep and agent": run(reconcile) + run(sweep) + run(agent),
    "The wakers' tasks": wakerHours * taskHourPrice(DEFAULT_PRICES, WAKER_TASK),
    // Each task reads a counter every second, which the simulator skips, and logs its metrics every minute.
    "Their polls and logs":
      wakerHours * ((HOUR / SECOND) * PRICE.readUnit + (HOUR / MINUTE) * (LOG_BYTES / 1e9) * PRICE.logGb),
    DynamoDB: units.writes * PRICE.writeUnit + units.reads * (1 + BRIDGE_SCAN_SHARE) * PRICE.readUnit,
    "Audit trail: logged and stored": (auditBytes / 1e9) * (PRICE.logGb + PRICE.auditGb),
    // A message is sent, received and deleted.
    "EventBridge and SQS":
      (events + meter.callsTo(/PutEvents/)) * PRICE.event + 3 * (events + meter.messagesSent) * PRICE.queueRequest,
    "CloudWatch calls":
      meter.metricsRead * PRICE.metricRead + meter.callsTo(/cloudWatch (?!GetMetricData)/) * PRICE.cloudWatchCall,
  };
}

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
  const meter = new FleetMeter(world);
  let events = 0;
  world.controlPlane.bus.addRule({}, () => events++);
  const requests = drive(world, trace, spec);
  await world.runFor(WARM_UP_MS);
  const before = spent(world, meter, events);
  const spilledBefore = requests.spilled;
  await world.runFor(MEASURED_MS);

  const months = MEASURED_MS / MONTH_MS;
  const used = Object.entries(spent(world, meter, events)).map(([part, dollars]) => [
    part,
    (dollars - (before[part] ?? 0)) / months,
  ]);
  const spilled = (requests.spilled - spilledBefore) / months;
  const byUse = Object.fromEntries(used) as Record<string, number>;
  const alarms = [...world.cloud.regions.values()].reduce((count, region) => count + region.alarms.all.size, 0);
  const parts = {
    "The services' alarms": alarms * PRICE.alarmMetric,
    ...byUse,
    "The hub's and spokes' fixed charges": fixed,
  };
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
const fixed = fixedCharges();
const columns: Record<string, Record<string, number>> = {};
for (const [name, spec] of Object.entries(CASES)) columns[name] = await measure(trace, spec, fixed);
console.log(
  `Dollars a month for each service in each spoke, with ${SERVICES} services in ${SPOKES.length} spokes (simulated):`,
);
printColumns(columns);
