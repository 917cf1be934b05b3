import { expect, onTestFinished } from "vitest";
import { SET_STATUS_CHANGED } from "../../shared/api/claim-set.ts";
import { STATUS_SOURCE } from "../../shared/api/status.ts";
import { MINUTE } from "../../shared/api/time.ts";
import { claimSetSchema } from "../../shared/claim/set-schema.ts";
import { provideDatabase } from "../../sim/databases.ts";
import { checkForDefects } from "../../sim/faults/convergence.ts";
import { Harness } from "../../sim/faults/harness.ts";
import { World } from "../../sim/world.ts";
import { claim, config, START, snapshot, spoke } from "./world.ts";

const EU = "eu-west-1";

/** The set shop/previews, which sleeps after five minutes, unless `spec` says otherwise. */
export function claimSet(spec = {}, metadata = {}) {
  return claimSetSchema.parse({
    apiVersion: "ebb.dev/v1alpha1",
    kind: "CapacityClaimSet",
    metadata: { name: "previews", namespace: "shop", ...metadata },
    spec: {
      spokes: [EU],
      selector: { tags: { stage: "preview" } },
      groupBy: "pull-request",
      template: { mode: "Enforce", sleep: { after: "5m" } },
      ...spec,
    },
  });
}

export const preview = (number) => ({ stage: "preview", "pull-request": String(number) });

/** The safety checkers must learn a set's claims from the table, which takes a harness. Add the services before `start`. */
export class SetWorld extends World {
  audit;
  harness;

  constructor(overrides = {}) {
    const audit = [];
    super({ start: START, seed: 1, config: config(overrides), onAudit: (entry) => audit.push(entry) });
    this.audit = audit;
  }

  addService(service, tags, settings = {}) {
    const place = { spoke: EU, cluster: "apps", service, namespace: "shop", capacity: "fargate" };
    const workload = this.addWorkload({ ...place, ...settings });
    Object.assign(workload.service.settings.tags, tags);
    return workload;
  }

  addDatabase(name, tags, ...users) {
    const { account, region } = this.spoke(EU);
    const database = provideDatabase(this.cloud.region(account, region), name, "shop", { tags });
    for (const { service } of users) database.users.add(service);
    return database;
  }

  start() {
    this.harness = new Harness(this, this.audit, 1);
    onTestFinished(() => {
      checkForDefects(this.harness);
      expect(this.harness.checker.violations).toEqual([]);
    });
    return this;
  }

  /** Those that are not deleted, in the order of their services' names. */
  claims() {
    const live = [...this.harness.commits.records.values()].filter(({ deleted }) => !deleted).map(({ claim }) => claim);
    return live.sort((one, other) => (one.spec.spokes[0].service < other.spec.spokes[0].service ? -1 : 1));
  }

  /** What each claim has, as `service environment databases`. */
  outline() {
    return this.claims().map(({ spec: { spokes, environment, databases = [] } }) =>
      [spokes[0].service, environment ?? "-", ...databases.map(({ name }) => name)].join(" "),
    );
  }

  counts() {
    return [...this.workloads.values()].map(({ service }) => service.desiredCount);
  }

  set(id = "shop/previews") {
    return this.store.read(`set:${id}`);
  }
}

/** Pull request 1 has a web service and a worker, and 2 a web service. */
export async function previews(minutes = 25, prepare = (_world) => {}) {
  const world = new SetWorld();
  const workloads = [
    world.addService("web-1", preview(1)),
    world.addService("work-1", preview(1), { loadBalancer: "none", queue: "jobs", queueShownBy: "role" }),
    world.addService("web-2", preview(2)),
  ];
  prepare(world);
  const asFound = workloads.map(snapshot);
  const statuses = [];
  world.controlPlane.bus.addRule({ source: [STATUS_SOURCE], "detail-type": [SET_STATUS_CHANGED] }, ({ detail }) =>
    statuses.push({ ...detail, counts: world.counts() }),
  );
  world.start().apply(claimSet());
  await world.runFor(minutes * MINUTE);
  return { world, workloads, asFound, statuses, inject: (event) => world.harness.inject(event) };
}

export const created = ({ audit }) =>
  audit.flatMap(({ actions = [] }) => actions).filter((each) => each.startsWith("Create the claim"));

/** A claim of its own for web-2. */
export const own = (spec = {}) =>
  claim({ spokes: [spoke("eu-west-1", { service: "web-2" })], ...spec }, { name: "own" });
