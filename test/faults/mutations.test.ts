import { expect, it } from "vitest";
import { loadEdited } from "../../scripts/faults/bundle.ts";
import { MUTATIONS } from "../../scripts/faults/mutations.ts";

// The real code is shown to pass these seeds.
const SEEDS = Array.from({ length: 1000 }, (_, index) => index + 1);
const mutated = await loadEdited(MUTATIONS);

it.for(MUTATIONS)("a fuzz run catches $name as a breach of rule $rule", { timeout: 600_000 }, async (mutation) => {
  const { fuzzRun } = mutated(mutation);
  const broken = new Set();
  for (const seed of new Set([mutation.trySeed ?? 1, ...SEEDS])) {
    for (const { rule } of (await fuzzRun(seed)).checker.violations) broken.add(rule);
    if (broken.has(mutation.rule)) break;
  }
  expect(broken).toContain(mutation.rule);
});
