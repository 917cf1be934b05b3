import { expect, it } from "vitest";
import { simulation } from "./support.ts";

const EVERY_SLEEP = ["reconcile putRoute", "waker RegisterTargets", "reconcile UpdateService"];

it.each([
  ["hosts", ["waker DeregisterTargets", "reconcile DeregisterTargets"]],
  ["spill", ["reconcile DeregisterTargets"]],
  ["selfWake", ["reconcile CreateRule", "waker UpdateService", "reconcile DeleteRule"]],
])(
  "a fault at any write of a claim's lifecycle (%s) breaks no safety rule",
  async (lifecycle, expected) => {
    const { harness, writes } = await simulation.runLifecycle(lifecycle);
    expect(harness.checker.violations).toEqual([]);
    expect(writes.map(({ role, name }) => `${role} ${name}`)).toEqual(
      expect.arrayContaining([...EVERY_SLEEP, ...expected]),
    );
    const broken = [];
    for (const crashPoint of await simulation.crashPointsOf(lifecycle)) {
      const [violation] = (await simulation.runLifecycle(lifecycle, crashPoint)).harness.checker.violations;
      if (violation) broken.push({ write: writes[crashPoint.at].name, ...crashPoint, ...violation });
    }
    expect(broken).toEqual([]);
  },
  600_000,
);
