import { expect, onTestFinished, test } from "vitest";
import { MINUTE } from "../../shared/api/time.ts";
import { LiveWorld } from "../../sim/live/live-world.ts";
import { claim, START } from "../support/world.ts";

test("ebb up gives each of a worker's queues an address, and the worker wakes for the second and works it off", async () => {
  const { live, endpoints } = await LiveWorld.start({
    claims: [claim({ queues: [{ name: "jobs" }, { name: "mail" }], sleep: { after: "5m" } })],
    services: { capacity: "fargate" },
    speed: 1,
    now: START,
    seed: 1,
    startAsleep: true,
    onAudit() {},
  });
  onTestFinished(() => live.network.close());
  expect(endpoints.map(({ queue }) => queue)).toEqual(["jobs", "mail"]);
  expect((await live.world.record("shop/web")).spokes[0].cycle.phase).toBe("Asleep");
  await (await fetch(endpoints[1].url, { method: "POST" })).text();
  await live.world.runFor(4 * MINUTE);
  expect(await (await fetch(endpoints[1].url)).text()).toContain("mail has 0 waiting, 0 in flight, 1 done");
});
