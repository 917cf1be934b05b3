// Takes today's simulator to a moment at which the last release of format 1 was running, by repeating what it did.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { MINUTE } from "../../shared/api/time.ts";
import { parseRecord } from "../../shared/store/records.ts";
import { claim, START, snapshot, TestWorld } from "../support/world.ts";
import { LambdaWaker } from "./released-spoke.ts";

const text = readFileSync(join(import.meta.dirname, "fixtures", "format-1-runs.yaml"), "utf8");
const recorded = parse(text, { maxAliasCount: -1 });
const { runs } = recorded;
export const { assumptions } = recorded;

export const MOMENTS = runs.flatMap(({ steps }) => steps.filter((step) => step.moment));
export const momentNamed = (name) => MOMENTS.find(({ moment }) => moment === name);

/** The recorded calls name load balancers' parts and hosts, so these must get the ids that they had then. */
function countIdsByKind(place) {
  const { newId } = place;
  const counts = { 16: 0, 17: 0 };
  place.newId = (length) => (length in counts ? (++counts[length]).toString(16).padStart(length, "0") : newId(length));
}

function provide(world, run, options) {
  for (const { place } of world.cloud.regions.values()) countIdsByKind(place);
  const workloads = world.provide(claim(run.spec), () => ({ ...run.workload, join: false, ...options }));
  for (const { scaling, provider } of workloads) {
    scaling.suspended = { scaleIn: true, scaleOut: false, scheduled: true };
    for (const host of provider?.hosts.values() ?? []) host.arn = host.arn.replace(/[^/]+$/, host.instanceId);
  }
  return workloads.map((workload) => ({
    workload,
    flow: world.traffic(workload, 0),
    found: snapshot(workload),
    lambda: new LambdaWaker(world, workload),
  }));
}

async function repeat(world, { workload, flow, lambda }, { api, call, input, route, perMinute, crashing }) {
  if (call === "RegisterTargets") lambda.register(input.TargetGroupArn);
  else if (call) {
    const command = { constructor: { name: `${call}Command` }, input: structuredClone(input) };
    await world.cloud.client("reconcile", workload.region, api).send(command);
  }
  if (route) await world.controlPlane.spokes.get(workload.spoke).wakerStore.putRoute(route);
  lambda.route = route ?? lambda.route;
  flow.perMinute = perMinute ?? flow.perMinute;
  workload.service.crashing = crashing ?? workload.service.crashing;
}

/** The hub does not run meanwhile, and its table stays empty. Returns the claim's services, in its order. */
export async function replayUntil(world, moment, options = {}) {
  const run = runs.find(({ steps }) => steps.includes(moment));
  const services = provide(world, run, options);
  const plane = world.controlPlane;
  const { consumer } = plane.queue;
  plane.queue.consumer = undefined;
  plane.sweeping = false;
  for (const step of run.steps.slice(0, run.steps.indexOf(moment) + 1)) {
    await world.runFor(START + step.at - world.now);
    const service = services.find(({ workload }) => workload.spoke === step.spoke);
    if (service) await repeat(world, service, step);
  }
  expect(services.map(({ workload: { service } }) => [service.desiredCount, service.count("RUNNING")])).toEqual(
    moment.tasks,
  );

  // The release consumed these events, and announced its writes in an audit trail that was not recorded.
  plane.queue.visible.length = 0;
  world.violations.length = 0;
  world.calls.length = 0;
  world.claims.set("shop/web", claim(run.spec));
  plane.queue.consumer = consumer;
  plane.sweeping = true;
  return services;
}

export async function putRecord(store, key, record, now) {
  const { lease } = await store.acquire(key, "earlier", now, MINUTE);
  await store.release(lease, now, record);
}

/** Fills the hub's table with the moment's items, upgraded as the DynamoDB store upgrades them. */
export async function fillTable(world, { records, indexes }) {
  for (const [key, record] of Object.entries(records))
    await putRecord(world.store, key, parseRecord(key, record, true), world.now);
  for (const [name, members] of Object.entries(indexes))
    for (const [member, rank] of Object.entries(members)) await world.store.join(name, member, rank);
}

/** A hub of this release takes over at that moment, with the table and the queue as they were. */
export async function upgradedAt(name, options) {
  const moment = momentNamed(name);
  const world = new TestWorld({ assumptions });
  const services = await replayUntil(world, moment, options);
  await fillTable(world, moment);
  for (const { at, body } of moment.queue) world.controlPlane.queue.send(body, START + at - world.now);
  return { world, services };
}
