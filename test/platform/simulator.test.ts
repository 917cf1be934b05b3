import { describe, expect, it } from "vitest";
import { MINUTE } from "../../shared/api/time.ts";
import { claimSchema } from "../../shared/claim/schema.ts";
import { CLIENT_ADDRESS } from "../../sim/client.ts";
import { Task } from "../../sim/cloud/task.ts";
import { addProvider } from "../../sim/workload.ts";
import { TestWorld } from "../support/world.ts";
import { settledExample } from "./hub.ts";
import { hasCrds, ofKind } from "./support.ts";

async function send(world, { region, listener }) {
  const request = { method: "GET", target: "/", body: Buffer.alloc(0), headers: { host: ["reports.example.com"] } };
  let status = null;
  void Promise.resolve(region.alb.handle(listener, request, CLIENT_ADDRESS)).then((response) => {
    status = response.status;
  });
  await world.until(() => status);
  return status;
}

/** Each kind's settings as the provider would send them at creation. */
function settingsOf(...titles) {
  const first = (kind) => titles.flatMap((title) => ofKind(settledExample(title), kind))[0];
  return (kind) => {
    const { spec, metadata } = first(kind);
    const name = metadata.annotations?.["crossplane.io/external-name"];
    return structuredClone({ name, ...spec.initProvider, ...spec.forProvider });
  };
}

function createPool(region, settings) {
  const { name, autoScalingGroupProvider } = settings("CapacityProvider");
  const {
    minSize,
    maxSize,
    tag,
    warmPool,
    protectFromScaleIn,
    vpcZoneIdentifier,
    suspendedProcesses = [],
  } = settings("AutoscalingGroup");
  const provider = addProvider(region, settings("Cluster").name, name);
  provider.managedScaling = autoScalingGroupProvider.managedScaling.status === "ENABLED";
  provider.targetCapacity = autoScalingGroupProvider.managedScaling.targetCapacity;
  provider.managedProtection =
    autoScalingGroupProvider.managedTerminationProtection === "ENABLED" && protectFromScaleIn;
  const tags = Object.fromEntries(tag.map(({ key, value }) => [key, value]));
  Object.assign(provider.group, {
    minSize,
    maxSize,
    tags,
    zones: vpcZoneIdentifier,
    suspended: suspendedProcesses,
    reusesWarmInstances: Boolean(warmPool?.instanceReusePolicy),
  });
  return provider;
}

/** Creates what was rendered in the simulator, replacing each default that preflight looks at. */
function createService(world, settings) {
  const { account, region } = world.spoke("eu-west-1");
  const [service, rule, target, record] = ["Service", "LBListenerRule", "Target", "Record"].map(settings);
  const provider = createPool(world.cloud.region(account, region), settings);
  expect(service.capacityProviderStrategy).toMatchObject([{ capacityProvider: provider.name }]);
  expect(target.resourceId).toBe(`service/${service.cluster}/${service.name}`);
  const conditions = rule.condition.map(({ hostHeader }) => ({
    Field: "host-header",
    HostHeaderConfig: { Values: hostHeader.values },
  }));
  const workload = world.addWorkload({
    ...{ spoke: "eu-west-1", cluster: service.cluster, service: service.name, namespace: "unused", provider },
    ...{ tasks: service.desiredCount, minTasks: target.minCapacity, maxTasks: target.maxCapacity },
    rule: { priority: rule.priority, conditions },
  });
  workload.service.settings.tags = service.tags ?? {};
  workload.group.tags = settings("LBTargetGroup").tags ?? {};
  workload.scaling.settings.tags = target.tags ?? {};
  const { evaluateTargetHealth } = record.alias;
  workload.region.edge.aliases.push({ name: record.name, to: workload.listener.loadBalancer, evaluateTargetHealth });
  return workload;
}

function install(change = (_kind, fields) => fields) {
  const world = new TestWorld();
  const settings = settingsOf("EdgeService shop/reports", "Spoke ebb-system/eu-west-1");
  const workload = createService(world, (kind) => change(kind, settings(kind)));
  world.apply(claimSchema.parse(ofKind(settledExample("EdgeService shop/reports"), "CapacityClaim")[0]));
  return { world, workload, phase: (name) => world.untilPhase(name, "eu-west-1", "shop/reports") };
}

describe.skipIf(!hasCrds)("a rendered service and its claim, in the simulator", () => {
  it("pass preflight, sleep to no host, and wake on a request, with no Crossplane and no write to DNS", async () => {
    const { world, workload, phase } = install();
    await phase("Asleep");
    await world.runFor(2 * MINUTE);
    expect(workload.region.compute.units).toBe(0);
    // The waker has joined the service's own group.
    expect(world.writes().filter(({ operation }) => operation === "CreateRule")).toEqual([]);

    world.fail(({ api }) => api === "route53", "Throttling");
    await send(world, workload);
    await phase("Awake");
    expect(await send(world, workload)).toBe(200);
    expect(workload.scaling.settings.min).toBe(2);
    expect(world.writes().filter(({ api }) => api === "route53")).toEqual([]);
  });

  it("sleep in a pool that they share with a job, and the job's host stays", async () => {
    const { world, workload, phase } = install();
    const { provider, region } = workload;
    const job = new Task(region.place, { cluster: provider.cluster, group: "family:job", capacity: provider });
    provider.placeRunning(job);
    await phase("Asleep");
    await world.runFor(20 * MINUTE);
    expect(provider.group.zones.length).toBeGreaterThan(1);
    expect([...provider.hosts.values()]).toEqual([job.host]);
    expect(job.host.status).toBe("ACTIVE");
  });

  it("leave nothing of ebb's behind when both are deleted while asleep", async () => {
    const { world, workload, phase } = install();
    const { listener, rule, group, region, service } = workload;
    await phase("Asleep");
    // Nothing orders the claim against the rest, so take the worst case: everything else goes first.
    region.scalableTargets.clear();
    service.delete();
    listener.rules = listener.rules.filter((each) => each !== rule);
    region.elb.groups.delete(group.arn);
    world.remove("shop/reports");
    await world.until(async () => !(await world.record("shop/reports"))?.spokes.length);
    expect(listener.rules.filter(({ priority }) => Number.isFinite(priority))).toEqual([]);
    expect([...region.elb.groups.keys(), ...region.alarms.all.keys()]).toEqual([]);
  });

  it.each([
    ["Service", { tags: {} }, "TagMissing"],
    ["Target", { tags: {} }, "TagMissing"],
    ["AutoscalingGroup", { minSize: 1 }, "PoolCannotRest"],
  ])("would stay awake if the %s had %j", async (spoiled, fields, reason) => {
    const { world } = install((kind, settings) => (kind === spoiled ? { ...settings, ...fields } : settings));
    await world.runFor(30 * MINUTE);
    expect(await world.state("eu-west-1", "shop/reports")).toMatchObject({
      cycle: { phase: "Awake" },
      why: { reason },
    });
  });
});
