import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { keepConnected } from "../../sim/client.ts";
import { ignore, ONE_SLEEP, phases, start } from "../bots/support.ts";
import { runText, unmet } from "../scenario/support.ts";

describe("ignored requests", () => {
  it("do not wake a sleeper that has no logs, whose status says what is missing", async () => {
    const { world, every } = start({ ignore }, { accessLogs: false });
    await world.untilPhase("Asleep");
    every(20 * SECOND);
    await world.runFor(HOUR);
    expect(phases(world)).toEqual(ONE_SLEEP);
    expect((await world.state()).warnings.join()).toContain("no access logs");
  });

  it("hide no person who comes among them", async () => {
    const { world, every } = start();
    every(MINUTE);
    every(11 * MINUTE, { path: "/orders" });
    await world.runFor(2 * HOUR);
    expect(phases(world)).toEqual([]);
  });

  it("do not end a dry run, as a person does", async () => {
    const { world, web, every } = start({ ignore, mode: "Observe" });
    every(MINUTE);
    const told = () => world.audit.map(({ event }) => event).filter((event) => event.startsWith("Would"));
    await world.runFor(HOUR);
    expect(told()).toEqual(["WouldSleep"]);
    await world.request(web);
    await world.runFor(10 * MINUTE);
    expect(told()).toEqual(["WouldSleep", "WouldWake"]);
  });

  it("teach the Adaptive policy nothing", async () => {
    const { world, every } = start({ ignore, sleep: { policy: "Adaptive", after: "10m" } });
    every(3 * MINUTE);
    await world.runFor(2 * HOUR);
    expect(phases(world)).toEqual(ONE_SLEEP);
  });

  it("do not hide a WebSocket that is open", async () => {
    const { world, web, every } = start();
    every(7 * MINUTE);
    world.cloud.clock.spawn(keepConnected(web, HOUR));
    await world.runFor(HOUR);
    expect([phases(world), (await world.state()).why.reason]).toEqual([[], "OpenConnections"]);
  });
});

describe("a monitor", () => {
  const probes = [{ path: "/up", requestsPerMinute: 1 }];

  it("that is silent hides not even a person who comes at its very rate, given logs", async () => {
    const { world, every } = start({ probes });
    every(MINUTE, { path: "/orders" });
    await world.runFor(HOUR);
    expect(phases(world)).toEqual([]);
  });

  it("need not keep to its declared rate, given logs", async () => {
    const { world, every } = start({ probes });
    every(25 * SECOND, { path: "/up" });
    await world.runFor(HOUR);
    expect(phases(world)).toEqual(ONE_SLEEP);
  });
});

it.each(["bots-do-not-keep-it-awake", "one-request-a-minute-beside-monitor"])(
  "%s passes on seeds 2 to 10",
  async (name) => {
    for (let seed = 2; seed <= 10; seed++) {
      const run = await runText(readFileSync(`test/scenario/cases/${name}.yaml`, "utf8"), seed);
      expect([seed, unmet(run), run.violations]).toEqual([seed, [], []]);
    }
  },
);
