import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { loadClaimsAndSets } from "../../shared/input/claim-file.ts";
import { LiveWorld } from "../../sim/live/live-world.ts";
import { run } from "../operate/support.ts";
import { config, START } from "../support/world.ts";
import { scratch } from "./support.ts";

const EXAMPLE = "examples/claims/previews.yaml";
const TEXT = readFileSync(EXAMPLE, "utf8");

describe("a file with a set", () => {
  it("is valid", async () => {
    expect((await run("validate", EXAMPLE)).stdout).toContain("Valid: 1 claim set in 1 file.");
  });

  it.each([
    ["stage: preview", "pr: 42", ":7: spec.selector.tags.pr: a tag's value is text. Put 42 in quotes."],
    ["{ stage: preview }", "{}", "is empty. Give at least one tag."],
    ["groupBy:", "groupby:", "Did you mean groupBy?"],
    ["after: 30m", "after: 30", "spec.template.sleep.after"],
    ["mode: Enforce", 'ignore: [{ path: "/*" }]', "spec.template.ignore[0].path: a path of only wildcards"],
    ["name: previews", "name: a.b", "metadata.name"],
    ["ClaimSet", "Claimset", "CapacityClaimSet"],
    ["[eu-west-1]", "[mars]", 'spec.spokes[0]: "mars" is not in ebb.yaml.'],
    [/$/, `---\n${TEXT}`, "set:shop/previews is also at"],
  ])("is refused with %s changed", (from, to, message) => {
    expect(() => loadClaimsAndSets(scratch()("set.yaml", TEXT.replace(from, to)), config())).toThrow(message);
  });

  it("gives ebb up two environments to put to sleep", async () => {
    const settings = { services: { capacity: "fargate" }, speed: 1, now: START, seed: 1, onAudit() {} } as const;
    const { live, endpoints } = await LiveWorld.start({
      ...settings,
      claims: loadClaimsAndSets(EXAMPLE),
      startAsleep: true,
    });
    await live.network.close();
    expect(await Promise.all(endpoints.map(({ claim }) => live.world.record(claim)))).toMatchObject(
      ["previews.1", "previews.2"].map((environment) => ({
        claim: { spec: { environment, databases: [{}] } },
        spokes: [{ cycle: { phase: "Asleep" } }],
      })),
    );
  });
});
