import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { runText, unmet } from "./support.ts";

const CASES = join(import.meta.dirname, "cases");
// These cost the most, so the slow tests run their other seeds.
const LONG = /^(bots-do-not|one-request-a-minute|set-follows)/;

it.each(readdirSync(CASES))("%s passes", async (name) => {
  for (let seed = 1; seed <= (LONG.test(name) ? 1 : 10); seed++) {
    const run = await runText(readFileSync(join(CASES, name), "utf8"), seed);
    expect([seed, unmet(run), run.violations]).toEqual([seed, [], []]);
  }
});
