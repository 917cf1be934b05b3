// What fuzz runs do with scheduled scaling and the Schedule policy.

import type { CapacityClaim } from "../../shared/api/claim.ts";
import { isoTime, MINUTE } from "../../shared/api/time.ts";
import type { Harness } from "./harness.ts";
import type { Rng } from "./rng.ts";

const SHARE_OF_SEEDS = 1 / 8;
const RANGES = [{ minimum: 3 }, { minimum: 1 }, { minimum: 2, maximum: 4 }, { minimum: 1, maximum: 3 }, { maximum: 5 }];

export function withSchedulePolicy(claims: CapacityClaim[], rng: Rng): CapacityClaim[] {
  if (!rng.chance(SHARE_OF_SEEDS)) return claims;
  return claims.map((claim) => ({
    ...claim,
    spec: { ...claim.spec, sleep: { after: claim.spec.sleep.after, policy: "Schedule" } },
  }));
}

/** Each action is added a few minutes before it runs. One that was known for longer would keep so short a run awake. */
export function startRandomSchedules(harness: Harness, forMs: number, rng: Rng): void {
  if (!rng.chance(SHARE_OF_SEEDS)) return;
  for (const name of ["first", "second", "third"]) {
    const aheadMs = rng.pick([0.5, 1, 3, 5]) * MINUTE;
    const range = rng.pick(RANGES);
    harness.clock.after(rng.next() * (forMs - aheadMs), () => {
      const schedule = `at(${isoTime(harness.clock.now() + aheadMs).slice(0, 19)})`;
      harness.inject({ do: "scheduleScaling", name, schedule, ...range });
    });
  }
}
