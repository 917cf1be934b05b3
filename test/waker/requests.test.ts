// One task of the waker on real sockets, with real TLS to its covers, and destinations that fail.

import { createServer as createTlsServer } from "node:https";
import { describe, expect, it, onTestFinished } from "vitest";
import { startLoneWaker } from "../../bench/waker/lone-waker.ts";
import { answerReachCheck } from "../../shared/agent/reach.ts";
import { SECOND } from "../../shared/api/time.ts";
import { socketNetwork } from "../../shared/waker/proxy/index.ts";
import { VirtualClock } from "../../sim/cloud/clock.ts";
import { CERTIFICATE, HOST, NAME, refusing, until } from "./proxy/support.ts";
import { recordingApp, send } from "./support.ts";

const coverAt = ({ port }) => ({ spoke: "warm", origin: `https://${HOST}:${port}`, host: NAME });

async function tlsApp(respond = undefined) {
  const app = await recordingApp(respond, (handle) => createTlsServer(CERTIFICATE, handle));
  return { ...app, cover: coverAt(app) };
}

async function wakerFor({ tasks = [], concurrency = 1000, holds = 2, ...route } = {}) {
  const [clock, reports] = [new VirtualClock(1_000_000), []];
  const { waker, ports, destroy } = await startLoneWaker({
    routes: { web: route, other: route },
    tasks: () => tasks.map(({ port }) => port),
    limits: { concurrency, holdsPerSpoke: 2 * holds, holdsPerService: holds },
    ...{ clock, ca: CERTIFICATE.cert, onReport: (cause) => reports.push(cause) },
  });
  onTestFinished(destroy);
  return { waker, clock, reports, call: (options, service = "web") => send({ port: ports[service] }, options) };
}

describe("when the first destination fails", () => {
  const hangUp = (request) => request.socket.destroy();
  const albError = (_, response) => response.writeHead(503, { server: "awselb/2.0" }).end();

  it.each([
    ["POST", "hangs up", hangUp, 502, 0],
    ["PATCH", "hangs up", hangUp, 502, 0],
    ["POST", "has no targets", albError, 503, 0],
    ["GET", "hangs up", hangUp, 200, 1],
    ["PUT", "has no targets", albError, 200, 1],
  ])("a %s to a cover that %s is sent again only if it is idempotent", async (method, _, fail, status, repeats) => {
    const [first, second] = [await tlsApp(fail), await tlsApp()];
    const { call, reports } = await wakerFor({ spill: [first.cover, second.cover] });
    const answer = await call({ method });
    expect([
      answer.status,
      answer.headers["retry-after"],
      first.received.length,
      second.received.length,
      reports,
    ]).toEqual([status, undefined, 1, repeats, ["SpillFailed"]]);
    expect([(await call({ method: "POST" })).status, first.received.length]).toEqual([200, 1]);
  });

  it("a POST that a task may have received is not sent to another", async () => {
    const tasks = [await recordingApp(hangUp), await recordingApp(hangUp)];
    const { call } = await wakerFor({ tasks });
    expect((await call({ method: "POST" })).status).toBe(502);
    expect(tasks.flatMap(({ received }) => received)).toHaveLength(1);
  });

  it("a POST that surely reached nobody goes on to the next, and finally to the spoke's own task", async () => {
    const [wrongName, task] = [await tlsApp(), await recordingApp()];
    const spill = [coverAt(await refusing()), { ...wrongName.cover, host: "other.example" }];
    const { call } = await wakerFor({ spill, tasks: [task] });
    expect((await call({ method: "POST", body: "once" })).status).toBe(200);
    expect([wrongName.received, task.received.map(({ body }) => String(body))]).toEqual([[], ["once"]]);
  });

  it("the application's own 503 is passed on, and is no failure", async () => {
    const cover = await tlsApp((_, response) => response.writeHead(503).end("busy"));
    const { call, reports } = await wakerFor({ spill: [cover.cover, cover.cover] });
    expect([String((await call()).body), cover.received.length, reports]).toEqual(["busy", 1, []]);
  });
});

describe("a spill", () => {
  it("is marked, and one that is marked already is served here, so that none can loop", async () => {
    const [cover, task] = [await tlsApp(), await recordingApp()];
    const { call } = await wakerFor({ spill: [cover.cover], tasks: [task] });
    await call();
    await call({ headers: { "x-ebb-spilled-from": "elsewhere" } });
    expect([cover, task].map(({ received }) => received.map(({ headers }) => headers["x-ebb-spilled-from"]))).toEqual([
      ["sleepy"],
      ["elsewhere"],
    ]);
  });

  it("names the certificate from ebb's record, and goes nowhere that the request names", async () => {
    const [cover, decoy] = [await tlsApp(), await recordingApp()];
    const { call } = await wakerFor({ spill: [cover.cover] });
    const address = `${HOST}:${decoy.port}`;
    const named = ["host", "x-forwarded-host", "forwarded"].map((name) => ({ headers: { [name]: address } }));
    for (const options of [...named, { path: `//${address}/` }]) expect((await call(options)).status).toBe(200);
    expect((await call({ path: `http://${address}/` })).status).toBe(400);
    expect([cover.received.map(({ serverName }) => serverName), decoy.received]).toEqual([Array(4).fill(NAME), []]);
  });

  it("in a flood is reported, and capped so that another service's requests have room", async () => {
    const waiting = [];
    const cover = await tlsApp(({ url }, response) => (url === "/other" ? response.end() : waiting.push(response)));
    const { call, reports } = await wakerFor({ spill: [cover.cover], surgePerMinute: 2, concurrency: 7 });
    const statuses = [];
    const calls = Array.from({ length: 12 }, () => call().then(({ status }) => statuses.push(status)));
    await until(() => waiting.length + statuses.length === 12);
    expect((await call({ path: "/other" }, "other")).status).toBe(200);
    for (const response of waiting) response.end();
    await Promise.all(calls);
    expect([statuses, reports]).toEqual([[...Array(7).fill(503), ...Array(5).fill(200)], ["Surge"]]);
  });
});

describe("the waker itself", () => {
  it("answers a health check and a probe, and reports neither", async () => {
    const { call, reports } = await wakerFor({ probes: [{ path: "/healthz" }] });
    expect((await call({ headers: { "user-agent": "ELB-HealthChecker/2.0" } })).status).toBe(200);
    expect(await call({ path: "/healthz" })).toMatchObject({ status: 200, headers: { "x-ebb-state": "asleep" } });
    expect(reports).toEqual([]);
  });

  it("gives a browser the waiting page when the hold ends, and a POST plain text", async () => {
    const { call, waker, clock, reports } = await wakerFor({ holdMs: 3 * SECOND });
    const answers = Promise.all(["GET", "POST"].map((method) => call({ method, headers: { accept: "text/html" } })));
    await until(() => waker.open === 2);
    await clock.runUntil(clock.now() + 4 * SECOND);
    expect((await answers).map(({ status, headers, body }) => [status, headers["retry-after"], String(body)])).toEqual([
      [503, "57", expect.stringContaining('http-equiv="refresh"')],
      [503, "57", "The service is starting. Try again in 57 seconds.\n"],
    ]);
    expect(reports).toEqual(["Request"]);
  });

  it.each([
    ["in parts", 60 * SECOND, 10],
    ["at once when its time is nearly up", SECOND + 10, 0],
  ])("releases a crowd %s", async (_, holdMs, left) => {
    const [tasks, task] = [[], await recordingApp()];
    const { call, waker, clock } = await wakerFor({ tasks, holds: 60, holdMs });
    const answers = Promise.all(Array.from({ length: 60 }, () => call()));
    await until(() => waker.open === 60);
    tasks.push(task);
    await clock.runUntil(clock.now() + SECOND);
    await until(() => waker.open === left);
    await clock.runUntil(clock.now() + SECOND);
    expect(new Set((await answers).map(({ status }) => status))).toEqual(new Set([200]));
  });

  it("reaches a task that serves TLS with any certificate", async () => {
    const { call } = await wakerFor({ tls: true, tasks: [await tlsApp()] });
    expect((await call()).status).toBe(200);
  });
});

it("the reach check connects to tasks and covers, checks names, and sends no request", async () => {
  const [task, cover, closed] = [await recordingApp(), await tlsApp(), await refusing()];
  const { tryConnecting } = socketNetwork({ host: HOST, ca: CERTIFICATE.cert });
  const unreachable = async ({ port }, origins) => {
    const targets = [{ Target: { Id: "task", Port: 8080 }, TargetHealth: { State: "healthy" } }];
    const context = {
      apis: { elb: { send: async () => ({ TargetHealthDescriptions: targets }) } },
      tryConnecting: (to) => tryConnecting(to.host === "task" ? { ...to, host: HOST, port } : to),
    };
    return (await answerReachCheck(context, { check: { groups: [{ arn: "app" }], origins } })).unreachable;
  };
  expect(await unreachable(task, [cover.cover, coverAt(closed)])).toEqual({
    [coverAt(closed).origin]: expect.stringContaining("ECONNREFUSED"),
  });
  expect(await unreachable(closed, [{ ...cover.cover, host: "other.example" }])).toEqual({
    app: expect.stringContaining("ECONNREFUSED"),
    [cover.cover.origin]: expect.stringContaining("altnames"),
  });
  expect([...task.received, ...cover.received]).toEqual([]);
});
