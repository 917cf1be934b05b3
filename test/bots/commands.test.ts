import { describe, expect, it } from "vitest";
import { DAY, HOUR, isoTime, MINUTE } from "../../shared/api/time.ts";
import { claimSchema } from "../../shared/claim/schema.ts";
import { savings } from "../../shared/operate/savings/savings.ts";
import { drivenInstallationOf } from "../../sim/installation.ts";
import { scratch } from "../cli/support.ts";
import { aimAt, run, runJson } from "../operate/support.ts";
import { claim, START, spoke, TestWorld } from "../support/world.ts";

const GROUP = "arn:aws:elasticloadbalancing:eu-west-1:200000000000:targetgroup/web/73e2d6bc";
const FIREFOX = "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/128.0";
const IGNORE = [{ agents: ["crawlers"] }, { path: "*/.env*" }];

/** Two days on which people come for eight hours, and bots all the time. */
function logFile(group = GROUP, more = (_add, _at) => {}) {
  const lines = [];
  for (let at = 0; at < 2 * DAY; at += 10 * MINUTE) {
    const time = isoTime(START + at);
    const add = (path, status, userAgent) =>
      lines.push(
        `https ${time} app/edge/50dc 192.0.2.1:2817 10.0.0.1:80 0.000 0.001 0.000 ${status} ${status} 34 366 "GET https://shop.example.test:443${path} HTTP/1.1" "${userAgent}" - - ${group} "Root=1" "-" "-" 0 ${time} "forward" "-"`,
      );
    if (at % (20 * MINUTE)) add("/robots.txt", 200, "Googlebot/2.1");
    else add("/.env?secret", 404, "\u001b[2Jscan");
    if (at % DAY >= 9 * HOUR && at % DAY < 17 * HOUR) add("/index.php", 200, FIREFOX);
    more(add, at);
  }
  return scratch()("access.log", `${lines.join("\n")}\n`);
}

describe("given access logs", () => {
  it("ebb advise names the callers, and advises no path that the service answers", async () => {
    const flags = ["advise", "--trace", logFile(), "--after", "30m"];
    const [{ verdict, visitors, ignoring }] = (await runJson(...flags)).services;
    expect([verdict, ignoring.ignore]).toEqual(["leave", IGNORE]);
    expect(claimSchema.parse(ignoring.claim).spec.ignore).toEqual(IGNORE);
    expect(visitors.map(({ path, requests, ignorable }) => [path, requests, ignorable])).toEqual([
      ["/.env", 144, 144],
      ["/robots.txt", 144, 144],
      ["/index.php", 96, 0],
    ]);
    // Two tasks of $36 a month each, asleep for about 15 hours a day.
    expect(ignoring.netSaving).toBeCloseTo(44, -1);
    const { stdout } = await run(...flags);
    expect(stdout).toMatch(/Who keeps web awake[\s\S]*Googlebot[\s\S]*- path: "\*\/\.env\*"[\s\S]*would then save \$4/);
    expect([stdout.includes("\u001b"), stdout.includes("secret")]).toEqual([false, false]);
  });

  it("ebb advise offers an entry for a check that comes by the clock, with the bots", async () => {
    const check = { path: "/healthz", userAgent: "python-requests/2.31" };
    const file = logFile(GROUP, (add, at) => {
      if (at % (20 * MINUTE) === 0) add(check.path, 200, check.userAgent);
      // A job, an open tab, a caller with no name, and one that keeps no interval.
      if (at % (4 * HOUR) === 0) {
        add("/cron/run", 200, "curl/8.5");
        for (const agent of [FIREFOX, "-"]) add("/poll", 200, agent);
      }
      if (at % DAY >= 9 * HOUR && at % DAY < 17 * HOUR && at % (70 * MINUTE) < 20 * MINUTE) add("/a", 200, "okhttp/4");
    });
    const flags = ["advise", "--trace", file, "--after", "30m"];
    const [{ visitors, ignoring }] = (await runJson(...flags)).services;
    expect(claimSchema.parse(ignoring.claim).spec.ignore).toEqual([...IGNORE, check]);
    expect(visitors.find(({ path }) => path === check.path)).toMatchObject({ requests: 144, ignorable: 144 });
    expect(ignoring.gain).toBeGreaterThan(30);
    expect((await run(...flags)).stdout).toMatch(/userAgent: python-requests[\s\S]*steady\s+interval/);
  });

  it("ebb why does the same for a claim, and refuses another service's log", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim());
    await world.runFor(MINUTE);
    await aimAt(world);
    const file = logFile(web.group.arn);
    const [{ logs }] = (await runJson("why", "web", "--logs", file)).spokes;
    expect(logs.ignoring.ignore).toEqual(IGNORE);
    expect(logs.ignoring.hoursAsleepADay).toEqual({ without: 0, ignoring: expect.closeTo(15.5, 0) });
    expect((await run("why", "web", "--logs", file)).stdout).toMatch(/Googlebot[\s\S]*ignore:[\s\S]*hours a day/);
    for (const [other, message] of [
      [logFile(), "this claim's target groups"],
      [scratch()("trace.csv", "time,web\n"), "not an Application Load Balancer's access log"],
    ])
      expect(await run("why", "web", "--logs", other)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(message),
      });
  });

  it("ebb why needs only one of an environment's claims in the log, and else names the target groups", async () => {
    const world = new TestWorld();
    const member = (name) => claim({ environment: "dev", spokes: [spoke("eu-west-1", { service: name })] }, { name });
    world.enrol(member("api"), { capacity: "fargate", loadBalancer: "none" });
    const [web] = world.enrol(member("web"), { capacity: "fargate" });
    await world.runFor(MINUTE);
    await aimAt(world);
    const { claims } = await runJson("why", "dev", "--logs", logFile(web.group.arn));
    expect(Object.fromEntries(claims.map((each) => [each.claim, each.spokes[0].logs?.ignoring.ignore]))).toEqual({
      "shop/api": undefined,
      "shop/web": IGNORE,
    });
    const other = logFile(GROUP.replace("/web/", "/blog/"));
    expect(await run("why", "dev", "--logs", other)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/these claims' target groups \(\S+\/web\S*\)\. The log has \S+\/blog\./),
    });
    expect((await run("why", "api", "--logs", other)).stderr).toContain("knows of no target group");
  });
});

it("savings count what the access logs cost, only where ebb reads them", async () => {
  const costs = [];
  for (const spec of [{ ignore: IGNORE }, {}]) {
    const world = new TestWorld();
    const [web] = world.enrol(claim(spec), { capacity: "fargate", accessLogs: true });
    const flow = world.traffic(web, 120);
    await world.runFor(10 * MINUTE);
    flow.perMinute = 0;
    await world.runFor(3 * MINUTE);
    costs.push((await savings(drivenInstallationOf(world), { from: START, to: world.now })).total.costs.accessLogs);
  }
  expect(costs).toEqual([expect.closeTo((1200 * 0.6) / 1e6, 6), 0]);
});

it("status and why say that only a browser wakes a service with wake.on: Browser", async () => {
  const world = new TestWorld();
  world.enrol(claim({ wake: { on: "Browser" }, sleep: { after: "1m" } }), { capacity: "fargate" });
  await world.untilPhase("Asleep");
  await aimAt(world);
  for (const command of ["status", "why"])
    expect((await run(command, "web")).stdout).toContain("wakes on a request only from a browser");
});
