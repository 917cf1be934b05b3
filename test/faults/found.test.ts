import { describe, expect, it } from "vitest";
import { loadEdited } from "../../scripts/faults/bundle.ts";
import { MUTATIONS } from "../../scripts/faults/mutations.ts";
import { COVERS } from "./scripted/covers.ts";
import { LATE_WRITES } from "./scripted/late-writes.ts";
import { LOST_TABLE } from "./scripted/lost-table.ts";
import { OUTAGES } from "./scripted/outages.ts";
import { OWNERS } from "./scripted/owners.ts";
import { POOLS } from "./scripted/pools.ts";
import { RARE } from "./scripted/rare.ts";
import { expectOutcome, SAFE } from "./scripted/script.ts";
import { WAKER } from "./scripted/waker.ts";
import { simulation } from "./support.ts";

// Most are faults in ebb that a fuzz run found.
const SCENARIOS = [...LATE_WRITES, ...LOST_TABLE, ...COVERS, ...POOLS, ...OUTAGES, ...OWNERS, ...WAKER, ...RARE];
const without = await loadEdited(SCENARIOS.flatMap(({ guards }) => guards));

for (const scenario of SCENARIOS) {
  describe(scenario.name, () => {
    it("breaks no rule", () => expectOutcome(simulation, scenario, SAFE));

    it.for(scenario.guards)("breaks a rule without its guard in $file", async (guard) => {
      await expectOutcome(without(guard), scenario, scenario.breaks);
    });
  });
}

it("every safety rule is broken by taking out some guard", () => {
  const scripted = RARE.map(({ breaks }) => Number(/\d+/.exec(breaks.source)));
  const rules = new Set([...scripted, ...MUTATIONS.map(({ rule }) => rule)]);
  expect(rules).toEqual(new Set([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]));
});

it("a seed replays its run exactly", async () => {
  const timelineOf = async (seed) => (await simulation.fuzzRun(seed)).timeline();
  const timeline = await timelineOf(620);
  expect(timeline.length).toBeGreaterThan(10);
  expect(await timelineOf(621)).not.toEqual(timeline);
  expect(await timelineOf(620)).toEqual(timeline);
});
