import { spawn } from "node:child_process";
import { describe, expect, it, onTestFinished } from "vitest";
import { HOUR, isoTime, MINUTE } from "../../shared/api/time.ts";
import { ebbUp, ebbWith, eventually, scratch } from "../cli/support.ts";
import { claim, spoke, TestWorld } from "../support/world.ts";
import { aimAt, run, runJson } from "./support.ts";

const WINDOW = { days: ["Mon"], from: "08:00", to: "09:00", timeZone: "UTC" };

async function worldWith(...claims) {
  const world = new TestWorld();
  const [web] = claims.flatMap((each) => world.enrol(each, { capacity: "fargate" }));
  return { world, web, ebb: await aimAt(world) };
}

function start({ env }, ...args) {
  const child = spawn(process.execPath, ["bin/ebb.js", ...args], { env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  let text = "";
  child.stdout.on("data", (chunk) => {
    text += chunk;
  });
  return () => text.split("\n").slice(0, -1);
}

const words = (line) => line.replace(/ +/g, " ");
const explanation = async (...args) => (await runJson("why", "web", ...args)).spokes[0].explanation;

describe("ebb status", () => {
  it("finds an ebb up with no flag, marks it as simulated, and prints no colour into a pipe", async () => {
    const up = await ebbUp("--claim", scratch()("claim.yaml", claim()), "--start-asleep");
    const ebb = ebbWith({ EBB_TARGET: "", FORCE_COLOR: "1", CI: "true" });
    const { code, stdout, stderr } = await ebb("status");
    expect([code, stderr]).toEqual([0, expect.stringContaining("Simulated, not AWS")]);
    expect(stdout).toMatch(/^shop\/web +Enforce +eu-west-1 +Asleep /m);
    expect(stdout + stderr).not.toContain("\u001b");
    await up.stop();
    expect((await ebb("status", "--local")).code).toBe(4);
  });

  it("says what is awake where, since when, why, and what comes next", async () => {
    const pair = [
      spoke("eu-west-1", { service: "api", spillTo: ["us-east-1"] }),
      spoke("us-east-1", { service: "api" }),
    ];
    const { world } = await worldWith(
      claim({ keepAwake: [WINDOW] }),
      claim({ spokes: pair }, { name: "api" }),
      claim({ mode: "Observe", spokes: [spoke("eu-west-1", { service: "books" })] }, { namespace: "finance" }),
    );
    world.apply(claim({ spokes: [spoke("eu-west-1", { service: "gone" })] }, { name: "gone" }));
    await world.runFor(HOUR);
    expect((await run("status")).stdout.split("\n").map(words)).toEqual([
      "CLAIM MODE SPOKE PHASE SINCE (UTC) REASON NEXT",
      expect.stringMatching(/^finance\/web Observe eu-west-1 WouldSleep 00:1\d Idle would wake on a request$/),
      expect.stringMatching(/^shop\/api Enforce eu-west-1 Asleep > us-east-1 00:\d\d Idle wakes if traffic rises$/),
      "shop/api Enforce us-east-1 Awake 00:00 Covering stays awake while that lasts",
      "shop/gone Enforce eu-west-1 Awake 00:00 ServiceNotFound stays awake until that is fixed",
      expect.stringMatching(/^shop\/web .* Asleep .* wakes on a request, or for its window at 08:00$/),
      "",
      expect.stringContaining("shop/gone is not ready. eu-west-1: There is no active service gone"),
      "",
    ]);
    expect((await runJson("status", "--spoke", "us-east-1")).claims).toMatchObject([
      { spokes: [{ name: "us-east-1" }] },
    ]);
    expect((await runJson("status", "-n", "finance")).claims).toMatchObject([{ claim: "finance/web" }]);
    expect((await run("status", "web")).stderr).toContain("could be finance/web or shop/web");
  });

  it("warns when the control plane has stopped, and shows an override's reason as text", async () => {
    const { world } = await worldWith(claim());
    await world.untilPhase("Asleep");
    world.controlPlane.queue.consumer = undefined;
    await run("pause", "--all", "--no-wait", "--reason", "one\n\u001b[2Jtwo");
    await world.runFor(HOUR);
    const { stdout } = await run("status", "web");
    expect(stdout).toContain("so this may be out of date");
    expect(stdout).toContain("until resumed: one\\u000a\\u001b[2Jtwo.");
  });
});

it("status --watch and audit --follow print each change once", async () => {
  const { world, web, ebb } = await worldWith(claim());
  await world.untilPhase("Asleep");
  const [status, audit] = [start(ebb, "status", "--watch"), start(ebb, "audit", "--follow", "--json")];
  await eventually(() => status().length === 2 && audit().length > 0);
  await world.request(web);
  await world.untilPhase("Awake");
  await eventually(() => / Awake /.test(status().at(-1)) && audit().length >= world.audit.length);
  expect(status().filter((line) => /CLAIM| Asleep /.test(line))).toHaveLength(2);
  expect(audit().map((line) => JSON.parse(line))).toEqual(world.audit);
});

it("ebb audit prints the range asked for, and says when it is empty", async () => {
  const { world } = await worldWith(claim());
  await world.runFor(HOUR);
  expect((await run("audit", "web", "--since", "00:10", "--until", "00:13")).stdout.split("\n").map(words)).toEqual([
    "TIME (UTC) CLAIM SPOKE EVENT REASON MESSAGE",
    expect.stringMatching(/^2026-01-05 00:12:\d\d shop\/web eu-west-1 Awake > Diverting Idle No request in 10m.$/),
    expect.stringMatching(/^ Tell the waker to join web-\w+ and hold requests$/),
    "",
  ]);
  expect(await run("audit", "--since", "5m", "-o", "csv")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^time,claim,.*,fence\n$/),
    stderr: expect.stringContaining("There are no entries"),
  });
  expect(await run("audit", "--spoke", "eu-wset-1")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("Did you mean eu-west-1?"),
  });
});

it("ebb audit shows a waker's entries under its own key, and with its spoke's", async () => {
  const { world } = await worldWith(claim());
  await world.runFor(2 * MINUTE);
  const started = /waker:eu-west-1 +eu-west-1 +Adjusted .* its waker starts/;
  const own = await run("audit", "waker:eu-west-1");
  expect([own.stdout, own.stderr]).toEqual([expect.stringMatching(started), expect.not.stringContaining("no claim")]);
  expect((await run("audit", "--spoke", "eu-west-1")).stdout).toMatch(started);
  expect((await runJson("status")).claims).toMatchObject([{ claim: "shop/web" }]);
});

describe("ebb why", () => {
  it("names the request that woke the service, without its query and as text", async () => {
    const { world, web } = await worldWith(claim());
    await world.untilPhase("Asleep");
    await world.runFor(2 * MINUTE);
    const asleepAt = isoTime(world.now - MINUTE);
    const path = "/at/2026-01-05T00:00:00.000Z";
    const headers = { "user-agent": ['=cmd|"x" 2026-01-05T00:00:00.000Z\u001b[2J'] };
    await world.request(web, { target: `${path}?token=secret`, headers });
    await world.untilPhase("Awake");

    const wokenBy = { method: "GET", path, userAgent: '=cmd|"x" 2026-01-05T00:00:00.000Z%1B[2J' };
    const named = `It is GET ${path}, from ${JSON.stringify(wokenBy.userAgent)}.`;
    for (const when of [[], ["--at", asleepAt], ["--at", isoTime(world.now)]]) {
      expect((await runJson("why", "web", ...when)).spokes).toMatchObject([{ wokenBy }]);
      expect((await run("why", "web", ...when)).stdout).toContain(named);
    }
    const printed = async (format) => (await run("audit", "web", "-o", format)).stdout;
    const [table, csv, jsonl] = [await printed("table"), await printed("csv"), await printed("jsonl")];
    for (const text of [table, csv, jsonl]) expect(text).toContain(`It is GET ${path}`);
    for (const unwanted of ["\u001b", "secret"]) expect(table + csv + jsonl).not.toContain(unwanted);
    expect(csv).not.toMatch(/(^|,)"?=/m);
  });

  it("explains a past sleep, what ended it, and what holds the service now", async () => {
    const { world } = await worldWith(claim({ keepAwake: [WINDOW] }));
    await world.runFor(8.5 * HOUR);
    expect(await explanation("--at", "03:12")).toMatch(
      /^It was asleep\. It began to sleep at 00:12: No request in 10m\. Its last task stopped at 00:\d\d\. Later it began to wake at 07:54: A keepAwake window holds it until 09:00\.$/,
    );
    expect(await explanation()).toMatch(/^It is awake\..* window holds it until 09:00\..* It may sleep at 09:00\.$/);
    expect((await run("why", "web", "--at", "2026-01-04")).stderr).toContain("The trail has nothing of shop/web");
    expect((await run("why", "web", "--at", "2026-01-06")).stderr).toContain("is in the future");
  });

  it("names a fleet-wide override only while it was in force", async () => {
    const { world, web } = await worldWith(claim());
    world.traffic(web, 12);
    await world.runFor(HOUR);
    await run("pause", "--all", "--reason", "incident");
    await world.runFor(HOUR);
    await run("resume", "--all");
    await world.runFor(HOUR);
    await run("wake", "--spoke", "eu-west-1", "--for", "30m", "--reason", "demo");
    await world.runFor(HOUR);
    const at = async (time) => (await runJson("why", "web", "--at", time)).spokes[0];
    expect(await at("01:30")).toMatchObject({
      reason: "Overridden",
      explanation: "It was awake. simulated-operator paused everything from 01:00 until resumed: incident.",
    });
    expect(await at("03:15")).toMatchObject({ reason: "Overridden", override: { action: "Wake", reason: "demo" } });
    for (const time of ["00:30", "02:30", "03:45"])
      expect(await at(time)).toMatchObject({ phase: "Awake", reason: "InUse" });
  });

  it.each(["Enforce", "Observe"])("agrees afterwards with the status as it was, in %s mode", async (mode) => {
    const { world, web } = await worldWith(claim({ mode }));
    const flow = world.traffic(web, 0);
    const seen = new Map();
    for (let minute = 0; minute < 70; minute++) {
      flow.perMinute = minute >= 30 && minute < 40 ? 12 : 0;
      await world.runFor(MINUTE / 2);
      const { cycle, why } = await world.state();
      seen.set(`${cycle.since} ${cycle.sleep?.startedAt} ${why.reason}`, [isoTime(world.now), { cycle, why }]);
      await world.runFor(MINUTE / 2);
    }
    expect(seen.size).toBeGreaterThan(2);
    for (const [time, { cycle, why }] of seen.values()) {
      const [answer] = (await runJson("why", "web", "--at", time)).spokes;
      const dryRun = cycle.phase === "WouldSleep";
      expect([answer.phase, Boolean(answer.wouldSleep)]).toEqual([dryRun ? "Awake" : cycle.phase, dryRun]);
      expect(answer.reason).toBe(why.reason.replace("TargetHealthy", "InUse"));
    }
  });
});

it("ebb savings keeps Observe mode apart, takes the user's prices, and refuses a mistyped one", async () => {
  const { world } = await worldWith(
    claim(),
    claim({ mode: "Observe", spokes: [spoke("eu-west-1", { service: "books" })] }, { namespace: "finance" }),
  );
  await world.runFor(3 * HOUR);
  const file = scratch();
  const prices = file(
    "prices.yaml",
    "fargate: { vcpuHour: 1, gibHour: 0 }\nfargateArm: { vcpuHour: 0, gibHour: 0 }\nebbMonth: { hub: 730, spoke: 0, service: 0 }",
  );
  const { stdout } = await run("savings", "--since", "1h", "--by", "namespace", "--prices", prices);
  expect(stdout.split("\n").map(words).slice(0, 11)).toEqual([
    "Simulated savings from 2026-01-05 02:00:00 to 2026-01-05 03:00:00 UTC",
    "",
    "NAMESPACE SLEEPS HOURS ASLEEP TASK-HOURS SAVED EBB'S COST NET",
    "finance 0 0.0 0.0 $0.00 $0.50 -$0.50",
    "shop 1 1.0 2.0 $2.00 $0.50 $1.50",
    "total 1 1.0 2.0 $2.00 $1.00 $1.00",
    "",
    "Not saved, since these claims were in Observe mode:",
    "",
    "NAMESPACE SLEEPS HOURS ASLEEP TASK-HOURS WOULD SAVE NET IF ENFORCED",
    "finance 1 1.0 2.0 $2.00 $1.50",
  ]);
  const refused = await run("savings", "--prices", file("bad.yaml", "fargate:\n  vcpuHours: 1"));
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("bad.yaml:2") });
});
