// How much of the office-hours trace's saving is left once bots call all day and night. All of it is simulated.
import { join, resolve } from "node:path";
import { sum } from "../shared/api/collections.ts";
import { dollars, figure, percent } from "../shared/api/format.ts";
import type { Ignore } from "../shared/api/ignore.ts";
import { HOUR } from "../shared/api/time.ts";
import { loadClaims } from "../shared/input/claim-file.ts";
import { loadTrace, seriesFor } from "../shared/input/trace-file.ts";
import { DEFAULT_PRICES, logPrice, MONTH_MS } from "../shared/operate/prices.ts";
import { noRequests, type RequestShape, sendRequests } from "../sim/client.ts";
import { Random } from "../sim/cloud/random.ts";
import { durationOf, type ReplaySettings, replay } from "../sim/replay.ts";
import { reportOf } from "../sim/savings.ts";
import { DEFAULT_SIZING } from "../sim/workload.ts";
import type { World } from "../sim/world.ts";

const BOTS_AN_HOUR = 12;
const SEEDS = [1, 2, 3];
const IGNORE: Ignore[] = [{ agents: ["crawlers", "scanners"] }, { path: "/.env*" }];
const BOTS: RequestShape[] = [
  { path: "/robots.txt", userAgent: "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)" },
  { path: "/", userAgent: "Mozilla/5.0 zgrab/0.x" },
  { path: "/.env.production", userAgent: "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/128.0" },
];
const PER_METRIC_READ = 0.01 / 1000;

const data = process.env.EBB_TEST_DATA;
if (!data) {
  console.log("This needs EBB_TEST_DATA, for claims/single-region.yaml and traces/office-hours.csv.");
  process.exit(0);
}
const file = join(resolve(data), "traces", "office-hours.csv");
const trace = loadTrace(file);
const [claim] = loadClaims(join(resolve(data), "claims", "single-region.yaml"));
if (!claim) throw new Error("single-region.yaml holds no claim.");
const series = seriesFor(
  trace,
  claim.spec.spokes.map(({ name }) => name),
  file,
);
const plain = { ...DEFAULT_SIZING, claim, start: trace.start, periodMs: trace.periodMs, series };

/** At random times, as independent callers come. */
function sendBots(world: World, seed: number, counts: ReturnType<typeof noRequests>): void {
  const random = new Random(seed + 100);
  const { clock } = world.cloud;
  const next = (): void =>
    void clock.after(Math.ceil((-Math.log(1 - random.next()) * HOUR) / BOTS_AN_HOUR), () => {
      const shape = BOTS[Math.floor(random.next() * BOTS.length)];
      for (const workload of world.workloads.values()) sendRequests(workload, 1, counts, shape);
      next();
    });
  next();
}

const VARIANTS = [
  { name: "No bots", bots: false },
  { name: "Bots", bots: true },
  { name: "Bots, ignored", bots: true, ignore: IGNORE },
];

console.log(
  "| Seed | Traffic | Compute saved | Access logs | More metric reads | Net | Kept | Sleeps | Log pages read | People's requests lost |",
);
console.log(`|--:|---|${"--:|".repeat(8)}`);
for (const seed of SEEDS) {
  const baseline = await replay({ ...plain, seed }, false);
  let usual: { net: number; metrics: number } | undefined;
  for (const { name, bots, ignore } of VARIANTS) {
    const used = { metrics: 0, pages: 0, bots: noRequests() };
    const prepare = (world: World): void => {
      if (bots) sendBots(world, seed, used.bots);
      world.cloud.onCall(({ operation, input }) => {
        if (operation === "FilterLogEvents") used.pages++;
        if (operation === "GetMetricData")
          used.metrics += (input as { MetricDataQueries: unknown[] }).MetricDataQueries.length;
      });
    };
    const settings: ReplaySettings = { ...plain, seed, prepare, claim: { ...claim, spec: { ...claim.spec, ignore } } };
    const report = reportOf(settings, await replay(settings, true), baseline);
    const monthly = MONTH_MS / durationOf(settings);
    // The report prices the trace's own requests, and the usual number of reads.
    const botsLogged = ignore ? logPrice(DEFAULT_PRICES, used.bots.total) * monthly : 0;
    const moreReads = Math.max(0, used.metrics - (usual?.metrics ?? used.metrics)) * PER_METRIC_READ * monthly;
    const net = report.netSaving - botsLogged - moreReads;
    usual ??= { net, metrics: used.metrics };
    const money = [report.computeSaving, report.costs.accessLogs + botsLogged, moreReads, net].map(dollars);
    const counts = [report.sleeps, used.pages, sum(report.spokes, ({ requests }) => requests.lost)].map((count) =>
      figure(count),
    );
    console.log(`| ${[seed, name, ...money, percent(net / usual.net, 1), ...counts].join(" | ")} |`);
  }
}
