import { expect } from "vitest";
import { HOUR, SECOND } from "../../shared/api/time.ts";
import { provideDatabase } from "../../sim/databases.ts";
import { claim, TestWorld } from "./world.ts";

export const EU = "eu-west-1";
export const ORDERS = { databases: [{ name: "orders", stopAfter: "5m" }] };
export const RECORD = "/ebb/restore/rds/orders/stopped";

/** The service `web`, whose claim names the database `orders`. */
export function withDatabase(spec = {}, settings = {}, worldSettings = {}, shape = {}) {
  const world = new TestWorld(worldSettings);
  const database = provideDatabase(world.controlPlane.spokes.get(EU).region, "orders", "shop", settings);
  const [web] = world.enrol(claim({ ...ORDERS, ...spec }), { capacity: "fargate", ...shape });
  return { world, web, database };
}

/** Like `until`, in longer steps. */
export async function run(world, condition, stepMs = 20 * SECOND) {
  const started = world.now;
  while (!condition()) {
    if (world.now > started + 4 * HOUR) throw new Error(`Never: ${condition}\n${world.trail().slice(-12).join("\n")}`);
    await world.runFor(stepMs);
  }
  return world.now - started;
}

export function loseHub({ controlPlane }) {
  controlPlane.sweeping = false;
  controlPlane.bus.loses = () => true;
  controlPlane.queue.consumer = undefined;
}

export const recordOf = (world) => world.store.read(`database:${EU}/orders`);

/** Runs until the service has tasks, and checks that the database was there first. */
export async function startsAfter(world, { service }, database) {
  await run(world, () => service.desiredCount > 0, 2 * SECOND);
  expect(database.status).toBe("available");
}
