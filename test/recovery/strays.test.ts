import { describe, expect, it } from "vitest";
import { wakerGroupName } from "../../shared/api/names.ts";
import { identityTags } from "../../shared/api/restore-tags.ts";
import { STATUS_CHANGED, STATUS_SOURCE } from "../../shared/api/status.ts";
import { HOUR, MINUTE } from "../../shared/api/time.ts";
import { differences } from "../../shared/kubernetes/differences.ts";
import { claim, snapshot, spoke, TestWorld } from "../support/world.ts";

const [EU, US] = ["eu-west-1", "us-east-1"];
const BOTH = claim({ spokes: [spoke(EU), spoke(US)], minWarmSpokes: 0 });

async function asleep(applied = claim(), capacity = "fargate") {
  const world = new TestWorld();
  const [web] = world.provide(applied, () => ({ capacity, tasks: 3, minTasks: 3 }));
  const found = snapshot(web);
  world.apply(applied);
  await world.untilPhase("Asleep");
  await world.runFor(20 * MINUTE);
  return { world, web, found };
}

async function deleteUnheard(world) {
  world.controlPlane.bus.loses = () => true;
  world.remove("shop/web");
  await world.runFor(MINUTE);
  world.controlPlane.bus.loses = () => false;
  world.store.empty();
}

async function expectAsFound({ world, web, found }) {
  expect(await world.until(() => web.service.desiredCount === 3)).toBeLessThan(6 * MINUTE);
  await world.runFor(HOUR);
  expect(snapshot(web)).toEqual(found);
  expect(await world.state()).toBeUndefined();
}

function addGroup({ region }, Name, tags) {
  const Tags = Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
  return region.apis.elb.CreateTargetGroup({ Name, TargetType: "lambda", Tags }).TargetGroups[0].TargetGroupArn;
}

describe("a sleeper that no record knows", () => {
  it.each(["fargate", "ec2"])("on %s is woken and tidied if its claim was deleted", async (capacity) => {
    const scene = await asleep(claim(), capacity);
    await deleteUnheard(scene.world);
    await expectAsFound(scene);
    expect(differences([], await scene.world.store.list(), new Set(), scene.world.now)).toEqual([]);
  });

  it("is woken and tidied if it was taken out of its claim, which goes on elsewhere", async () => {
    const scene = await asleep(BOTH);
    scene.world.store.empty();
    scene.world.apply(claim({ spokes: [spoke(US)] }));
    await expectAsFound(scene);
    expect(await scene.world.phase(US)).toBe("Asleep");
  });

  it("is woken and tidied if a backup from before its claim is restored", async () => {
    const world = new TestWorld();
    const [web] = world.provide(BOTH, () => ({ capacity: "fargate", tasks: 3, minTasks: 3 }));
    const found = snapshot(web);
    world.apply(claim({ spokes: [spoke(US)] }));
    await world.runFor(MINUTE);
    const restore = world.store.backUp();
    world.apply(BOTH);
    await world.untilPhase("Asleep");
    restore();
    await expectAsFound({ world, web, found });
  });

  it("leaves nothing behind if the service has been deleted too", async () => {
    const { world, web, found } = await asleep();
    await deleteUnheard(world);
    web.service.status = "INACTIVE";
    await world.runFor(HOUR);
    const { rules, targetGroups, alarms } = found;
    expect(snapshot(web)).toMatchObject({ rules, targetGroups, alarms });
  });

  it("sleeps again once its claim is announced after all", async () => {
    const { world } = await asleep();
    world.store.empty();
    await world.untilPhase("Waking");
    world.apply(claim());
    await world.untilPhase("Asleep");
    expect(await world.record("shop/web")).toMatchObject({ deleted: false, claim: { spec: { mode: "Enforce" } } });
  });

  it("is released under the claim's own uid if the deletion is announced later, so that its finalizer can go", async () => {
    const scene = await asleep();
    const { world } = scene;
    const { uid } = (await world.record("shop/web")).claim.metadata;
    const statuses = [];
    const pattern = { source: [STATUS_SOURCE], "detail-type": [STATUS_CHANGED] };
    world.controlPlane.bus.addRule(pattern, ({ detail }) => statuses.push(detail));
    world.store.empty();
    await world.untilPhase("Waking");
    world.remove("shop/web");
    await expectAsFound(scene);
    expect(statuses.at(-1)).toMatchObject({ uid, released: true });
  });
});

describe("the search for such sleepers", () => {
  it("costs one call in five minutes for each spoke while every group is known", async () => {
    const { world } = await asleep();
    const since = world.now;
    await world.runFor(HOUR);
    const calls = (name) =>
      world.calls.filter(({ at, caller, operation }) => at > since && caller === "sweep" && operation === name);
    expect([calls("DescribeTargetGroups").length, calls("DescribeTags").length]).toEqual([3 * 12, 0]);
  });

  it("passes over a group whose tags do not lead to its name, or name no possible claim", async () => {
    const world = new TestWorld();
    const [web] = world.provide(claim());
    const identity = { claim: "shop/web", cluster: "apps", service: "web", appGroupArn: web.group.arn };
    const odd = { ...identity, claim: "Not a claim" };
    addGroup(web, `ebb-${"0".repeat(24)}`, identityTags(identity));
    addGroup(web, wakerGroupName(odd.claim, odd, odd.appGroupArn), identityTags(odd));
    await world.runFor(20 * MINUTE);
    expect([world.writes(), world.audit]).toEqual([[], []]);
  });

  it("takes up only a few of one claim's services in a spoke at a time", async () => {
    const { world, web } = await asleep();
    for (let index = 0; index < 9; index++) {
      const identity = { claim: "shop/web", cluster: "apps", service: `gone-${index}`, appGroupArn: web.group.arn };
      addGroup(web, wakerGroupName(identity.claim, identity, identity.appGroupArn), identityTags(identity));
    }
    await world.runFor(6 * MINUTE);
    expect((await world.record("shop/web")).spokes).toHaveLength(5);
    await world.runFor(1.5 * HOUR);
    expect([...web.region.elb.groups.values()]).toEqual([web.group]);
    // They name its target group, but the route there is not theirs.
    expect(web.service.counted.starts).toBe(0);
  });
});
