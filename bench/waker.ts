// The real waker beside Caddy and nginx, on loopback. It needs Linux, two cores and wrk, and fetches the rest.

import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer, type IncomingMessage, request } from "node:http";
import type { Socket } from "node:net";
import { cpus, loadavg } from "node:os";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { setTimeout as pause } from "node:timers/promises";
import { listen, percentile, printColumns } from "./support/measure.ts";
import { ask, dial, timeAnswers, wrk } from "./waker/clients.ts";
import { LOOPBACK } from "./waker/lone-waker.ts";
import type { Ports, Server, WakerServer } from "./waker/servers.ts";

if (process.platform !== "linux" || spawnSync("wrk", ["-v"]).error) {
  console.log("Skipped: this benchmark needs Linux and wrk (apt-get install wrk).");
  process.exit();
}
const { leaveOneCore, NAME, startApplication, startCaddy, startNginx, startWaker, versions } = await import(
  "./waker/servers.ts"
);

const WARM_UP_REQUESTS = 30_000;
const ROUNDS = 5;
const ROUND_SECONDS = 3;
const TIMED_REQUESTS = 3000;
const HELD = 10_000;
const MB = Buffer.alloc(1e6, 0xa5);
// Above the defaults, so that one task holds them all for one service.
const LIMITS = { concurrency: 4 * HELD, holdsPerSpoke: 2 * HELD, holdsPerService: HELD };
const REFUSAL = /^HTTP\/1.1 503.*retry-after: \d+/s;
const PATHS = { task: "to a task", spill: "spilled in TLS" };

const p95 = (times: number[] = []): number => percentile(0.95, times);
const rounded = (value: number): number => Number(value.toFixed(2));

function report(what: string, value: number, target?: { least: number } | { most: number }): void {
  const met = !target || ("least" in target ? value >= target.least : value <= target.most);
  const bound = target && ("least" in target ? `at least ${target.least}` : `at most ${target.most}`);
  console.log(
    `${what.padEnd(72)}${String(rounded(value)).padStart(8)}${bound ? `  ${met ? "met" : "MISSED"}: ${bound}` : ""}`,
  );
  if (!met) process.exitCode = 1;
}

async function compare(
  path: keyof Ports,
  proxies: Record<"waker" | "Caddy" | "nginx", Server>,
  app: Server,
): Promise<void> {
  const runs = Object.entries(proxies).map(([name, server]) => ({
    name,
    server,
    rates: [] as number[],
    costs: [] as number[],
  }));
  for (const { server } of runs)
    for (let sent = 0; sent < WARM_UP_REQUESTS; ) sent += (await wrk(server.ports[path], ROUND_SECONDS)).requests;
  for (let round = 0; round < ROUNDS; round++) {
    for (const { server, rates, costs } of runs) {
      // A proxy may have closed its idle connections while the others ran.
      await wrk(server.ports[path], 1);
      const before = server.cpuMs;
      const { requests, failed } = await wrk(server.ports[path], ROUND_SECONDS);
      if (failed > 0) throw new Error(`${failed} requests failed.`);
      rates.push(requests / ROUND_SECONDS);
      costs.push((1000 * (server.cpuMs - before)) / requests);
    }
  }
  const [direct, ...proxied] = await timeAnswers(
    [app.ports.task, ...runs.map(({ server }) => server.ports[path])],
    TIMED_REQUESTS,
  );
  const columns = runs.map(({ name, rates, costs }, index) => ({
    name,
    rate: Math.round(percentile(0.5, rates)),
    cost: Math.round(percentile(0.5, costs)),
    added: rounded(p95(proxied[index]) - p95(direct)),
  }));
  console.log(`\nA GET of 1 KiB, ${PATHS[path]}:`);
  printColumns(
    Object.fromEntries(
      columns.map(({ name, rate, cost, added }) => [
        name,
        {
          "requests a second, on 64 connections": rate,
          "µs of CPU for each": cost,
          "ms added at p95, one at a time": added,
        },
      ]),
    ),
  );
  const [waker, caddy] = columns;
  report("The waker's requests a second, as a share of Caddy's", (waker?.rate ?? 0) / (caddy?.rate ?? 0), {
    least: 0.8,
  });
  report("Its added ms at p95", waker?.added ?? Number.NaN, { most: 1 });
}

async function hold(waker: WakerServer<string>, port: number, count: number): Promise<{ answers: Promise<string[]> }> {
  const before = await waker.tell();
  const sockets: Socket[] = [];
  while (sockets.length < count) sockets.push(await dial(port));
  const answers = Promise.all(sockets.map((socket) => ask(socket).finally(() => socket.destroy())));
  for (let waited = 0; (await waker.tell()) < before + count; await pause(100))
    if (++waited > 600) throw new Error(`The waker did not hold ${count} requests.`);
  return { answers };
}

async function holdAndFlood(app: Ports): Promise<void> {
  const routes = { flooded: {}, neighbour: {}, served: {} };
  const waker = await startWaker({ routes, tasks: { served: app.task }, limits: LIMITS });
  const { flooded, neighbour, served } = waker.ports;
  const servedOf = async ({ answers }: { answers: Promise<string[]> }): Promise<number> =>
    (await answers).filter((answer) => answer.startsWith("HTTP/1.1 200")).length;
  console.log();
  report("MB at rest", waker.peakMb);
  const held = await hold(waker, flooded, HELD);
  report(`MB with ${HELD} requests held`, waker.peakMb, { most: 300 });

  const [refusals, quiet] = await timeAnswers([flooded], 1000, REFUSAL).then(async ([times]) => [
    times,
    (await timeAnswers([served], 1000))[0],
  ]);
  report("ms at p95 to a 503 with Retry-After, past the limit", p95(refusals));
  report("ms at p95 for another service's request meanwhile", p95(quiet));

  const flood = wrk(flooded, 10);
  const [[during], [queued]] = await Promise.all([timeAnswers([served], 500), timeAnswers([flooded], 50, REFUSAL)]);
  const first = await hold(waker, neighbour, 1);
  const wokenAt = performance.now();
  await waker.tell({ neighbour: app.task });
  const firstServed = await servedOf(first);
  const releaseMs = performance.now() - wokenAt;
  report("Refusals a second, in a flood on 64 connections", Math.round((await flood).failed / 10));
  report("  ms at p95 to a 503 with Retry-After", p95(queued), { most: 250 });
  report("  ms at p95 for another service's request", p95(during), { most: rounded(p95(quiet) + 1) });
  report("  another sleeper's held request is served", firstServed, { least: 1 });
  report("  ms from its task's start, which the waker looks for each second", Math.round(releaseMs));

  const startedAt = performance.now();
  await waker.tell({ flooded: app.task });
  report("Held requests that are served once a task starts", await servedOf(held), { least: HELD });
  report("  s until the last", (performance.now() - startedAt) / 1000);
  report("  MB at most", waker.peakMb, { most: 300 });
  waker.stop();
}

async function upload(): Promise<void> {
  const sink = createServer({ requestTimeout: 0 }, (incoming, response) => {
    let bytes = 0;
    incoming.on("data", ({ length }: Buffer) => (bytes += length)).on("end", () => response.end(String(bytes)));
  });
  const waker = await startWaker({ routes: { sink: {} }, tasks: { sink: await listen(sink) }, limits: LIMITS });
  const peakAfter = async (megabytes: number): Promise<number> => {
    const outgoing = request({ host: LOOPBACK, port: waker.ports.sink, method: "POST", agent: false });
    const [[incoming]] = await Promise.all([once(outgoing, "response"), pipeline(Array(megabytes).fill(MB), outgoing)]);
    if (Number(await text(incoming as IncomingMessage)) !== megabytes * MB.length) throw new Error("Bytes were lost.");
    return waker.peakMb;
  };
  console.log();
  const first = await peakAfter(1000);
  report("MB at most, in an upload of 1 GB", first);
  const startedAt = performance.now();
  report("  and in one of 4 GB", await peakAfter(4000), { most: Math.round(1.25 * first) });
  report("  its MB a second", Math.round(4e6 / (performance.now() - startedAt)));
  waker.stop();
}

async function compareAll(app: Server): Promise<void> {
  const spill = [{ spoke: "warm", origin: `https://${LOOPBACK}:${app.ports.spill}`, host: NAME }];
  const waker = await startWaker({
    routes: { task: {}, spill: { spill } },
    tasks: { task: app.ports.task },
    limits: LIMITS,
  });
  const proxies = { waker, Caddy: await startCaddy(app.ports), nginx: await startNginx(app.ports) };
  for (const path of ["task", "spill"] as const) await compare(path, proxies, app);
  for (const proxy of Object.values(proxies)) proxy.stop();
}

console.log(`One core each of ${cpus()[0]?.model}, at a load of ${loadavg()[0]}: ${versions()}.`);
leaveOneCore();
const app = await startApplication();
await compareAll(app);
await holdAndFlood(app.ports);
await upload();
