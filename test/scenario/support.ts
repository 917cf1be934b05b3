import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { loadScenario } from "../../sim/scenario/scenario-file.ts";
import { bundled } from "../support/bundled.ts";

const { runScenario } = await bundled("sim/scenario/run.ts");

export const EXAMPLES = join(import.meta.dirname, "../../examples/scenarios");

/** Writes a scenario where it finds the examples' claims beside it. */
export function scenarioFile(text) {
  const folder = mkdtempSync(join(tmpdir(), "ebb-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  symlinkSync(join(EXAMPLES, "claims"), join(folder, "claims"));
  writeFileSync(join(folder, "scenario.yaml"), text);
  return join(folder, "scenario.yaml");
}

/** A scenario of the service `web` in eu-west-1, whose first step is on line 5. */
export function scenario(steps, cloud = "{}") {
  const lines = ["name: A test", `cloud: ${cloud}`, "claims: [claims/web.yaml]", "steps:"];
  return [...lines, ...steps.map((step) => `  - ${step}`), ""].join("\n");
}

export async function runText(text, seed = 1) {
  return (await runScenario(loadScenario(scenarioFile(text)), { seed })).run;
}

export function unmet({ steps }) {
  return steps.flatMap(({ found }) => found);
}
