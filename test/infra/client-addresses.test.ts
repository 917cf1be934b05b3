import { expect, test } from "vitest";
import { MINUTE } from "../../shared/api/time.ts";
import { claim, TestWorld } from "../support/world.ts";

// The waker admits a load balancer with no security group by its addresses. Health checks would pass, and clients not.
test.each([
  [[], "Awake", expect.stringContaining("preserve_client_ip")],
  [["sg-edge"], "Asleep", undefined],
])(
  "behind a Network Load Balancer that keeps clients' addresses and has the groups %j, a service is %s",
  async (groups, phase, message) => {
    const world = new TestWorld();
    const [web] = world.provide(claim(), () => ({ loadBalancer: "nlb", capacity: "fargate" }));
    web.group.attributes["preserve_client_ip.enabled"] = "true";
    web.listener.loadBalancer.securityGroups = groups;
    world.apply(claim());
    await world.runFor(30 * MINUTE);
    const [binding] = (await world.state()).discovery.bindings;
    expect([await world.phase(), binding.cannotJoin?.message]).toEqual([phase, message]);
  },
);
