import { dirname, isAbsolute, join } from "node:path";
import * as z from "zod";
import type { CapacityClaim } from "../../shared/api/claim.ts";
import { byKind, type CapacityClaimSet } from "../../shared/api/claim-set.ts";
import type { Config } from "../../shared/api/config.ts";
import { crossCheck, parseClaimOrSet, unwrap } from "../../shared/input/claim-file.ts";
import { readOneYaml, readYaml, type YamlValue } from "../../shared/input/yaml-file.ts";
import type { Assumptions } from "../cloud/place.ts";
import { assumptionsOf, cloudSchema, type StartingService, startingServices } from "./cloud.ts";
import { parseStep, type Step } from "./steps.ts";
import { checkSteps, setupProblems } from "./validate.ts";

// The checkers compare every service with every other, so their cost grows with the square of this.
const MOST_SERVICES = 50;

export const outlineSchema = z.strictObject({
  name: z.string().min(1).max(200).describe("What the scenario shows."),
  cloud: cloudSchema
    .prefault({})
    .describe("The cloud at the start, which is Monday 2026-01-05 at 00:00 UTC with no traffic."),
  claims: z
    .array(z.unknown())
    .min(1)
    .max(MOST_SERVICES)
    .describe("Files, relative to this one, or whole CapacityClaims and CapacityClaimSets."),
  steps: z.array(z.unknown()).min(1).describe("They run in order, even after one fails. Each has `do` or `expect`."),
});

export interface Scenario {
  name: string;
  /** The scenario's own file, and the claim files that it names. */
  files: string[];
  claims: CapacityClaim[];
  sets: CapacityClaimSet[];
  services: StartingService[];
  assumptions: Partial<Assumptions>;
  /** The spokes' accounts have a CloudTrail trail. */
  trail: boolean;
  steps: Step[];
}

function claimsIn(file: string, entry: YamlValue): YamlValue[] {
  const sources = readYaml(file).flatMap(unwrap);
  if (sources.length === 0) throw entry.refuse([{ path: [], message: `${file} holds no claim. Add a CapacityClaim.` }]);
  return sources;
}

/** Reads a scenario, and checks its claims against `ebb.yaml` if that is given. Throws InputError. */
export function loadScenario(file: string, config?: Config): Scenario {
  const document = readOneYaml(file, "a name, claims and steps");
  const outline = document.parse(outlineSchema);
  const beside = (path: string): string => (isAbsolute(path) ? path : join(dirname(file), path));
  const entries = outline.claims
    .flatMap((item, index) => {
      const entry = document.at(["claims", index], item);
      return typeof item === "string" ? claimsIn(beside(item), entry) : [entry];
    })
    .map((source) => ({ source, claim: parseClaimOrSet(source) }));
  const [error] = crossCheck(entries, config);
  if (error) throw error;

  const { claims, sets } = byKind(entries.map(({ claim }) => claim));
  const services = startingServices(claims, outline.cloud, sets);
  if (services.length === 0)
    throw document.refuse([
      { path: ["claims"], message: "a set names no service. Add one with service and tags under cloud.services." },
    ]);
  if (Math.max(services.length, claims.length) > MOST_SERVICES)
    throw document.refuse([{ path: ["claims"], message: `more than ${MOST_SERVICES} claims or services. Split it.` }]);
  const problems = setupProblems(outline.cloud.services, services);
  if (problems.length > 0) throw document.refuse(problems);

  const steps = outline.steps.map((item, index) => parseStep(document.at(["steps", index], item)));
  checkSteps(steps, [...claims, ...sets], services);
  if (!steps.some((step) => "check" in step))
    throw document.refuse([{ path: ["steps"], message: 'nothing is expected. Add a step with "expect".' }]);
  const files = [file, ...outline.claims.flatMap((item) => (typeof item === "string" ? beside(item) : []))];
  const { name, cloud } = outline;
  return { name, files, claims, sets, services, assumptions: assumptionsOf(cloud), trail: cloud.trail, steps };
}
