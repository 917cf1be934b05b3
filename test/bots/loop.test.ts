import { describe, expect, it } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { noRequests, sendRequests } from "../../sim/client.ts";
import { ignore, ONE_SLEEP, phases, start } from "./support.ts";

describe("ignored requests", () => {
  it.each([true, false])(
    "are served until the tasks stop, and then get 503 and cost no read (joined: %s)",
    async (join) => {
      const { world, web, every, calls } = start({ ignore }, { join });
      const counts = every(MINUTE);
      await world.untilPhase("Draining");
      expect(counts.refused).toBe(0);
      await world.runFor(20 * MINUTE);
      const reads = calls("GetMetricData").length;
      await world.runFor(HOUR);
      const { status, headers } = await world.request(web, { target: "/.env" });
      expect([status, headers["retry-after"], phases(world)]).toEqual([503, ["3600"], ONE_SLEEP]);
      expect([calls("GetMetricData").length, counts.lost]).toEqual([reads, 0]);
      expect(JSON.stringify(calls("FilterLogEvents"))).not.toMatch(/env|crawlers/);
      await world.request(web, { method: "POST", target: "/.env" });
      expect(world.wakeReasons()).toEqual(["Demand"]);
    },
  );

  it.each([
    ["lost", ({ log }) => Object.assign(log, { lostUntil: Infinity }), "InUse"],
    ["late", ({ log, world }) => Object.assign(log, { heldUntil: world.now + 2 * HOUR }), "InUse"],
    [
      "unreadable",
      ({ world }) => world.fail(({ operation }) => operation === "FilterLogEvents", "AccessDenied"),
      "EvidenceMissing",
    ],
  ])("keep it awake while the logs are %s", async (_, disturb, reason) => {
    const started = start();
    disturb(started);
    started.every(2 * MINUTE);
    await started.world.runFor(HOUR);
    expect([phases(started.world), (await started.world.state()).why.reason]).toEqual([[], reason]);
  });
});

describe("wake.on: Browser", () => {
  const spec = { wake: { on: "Browser" } };

  it("wakes for the waiting page's script alone, and then serves everybody", async () => {
    const { world, web, every } = start(spec, { accessLogs: false });
    await world.untilPhase("Asleep");
    const scripts = every(MINUTE, { method: "POST", body: "x" });
    const page = await world.request(web, { headers: { accept: ["text/html"], "user-agent": ["Mozilla/5.0 Gecko"] } });
    await world.runFor(30 * MINUTE);
    expect([page.status, scripts.refused, phases(world)]).toEqual([503, scripts.total, ONE_SLEEP]);
    sendRequests(web, 1, noRequests(), { browser: true });
    await world.runFor(5 * SECOND);
    expect((await world.request(web)).status).toBe(200);
    await world.runFor(HOUR);
    expect([world.wakeReasons(), await world.phase()]).toEqual([["Demand"], "Awake"]);
  });

  it("serves everybody after a self-wake, with the hub gone", async () => {
    const { world, web } = start(spec, { accessLogs: false });
    await world.untilPhase("Asleep");
    world.controlPlane.sweeping = false;
    world.controlPlane.bus.loses = () => true;
    sendRequests(web, 1, noRequests(), { browser: true });
    await world.runFor(3 * MINUTE);
    const answers = [await world.request(web), await world.request(web), await world.request(web)];
    expect([...answers.map(({ status }) => status), await world.phase()]).toEqual([200, 200, 200, "Asleep"]);
  });
});
