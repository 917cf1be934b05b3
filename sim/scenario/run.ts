import type { AuditEntry } from "../../shared/api/audit.ts";
import type { Config } from "../../shared/api/config.ts";
import { milliseconds } from "../../shared/api/duration.ts";
import { isoTime, SECOND } from "../../shared/api/time.ts";
import { checkForDefects } from "../faults/convergence.ts";
import { Harness } from "../faults/harness.ts";
import { START } from "../faults/testbed.ts";
import type { Violation } from "../safety/violation.ts";
import { World } from "../world.ts";
import { build } from "./cloud.ts";
import { differences, written } from "./judge.ts";
import { Observer } from "./observer.ts";
import type { Scenario } from "./scenario-file.ts";
import type { Check, Step } from "./steps.ts";

const CHECK_EVERY_MS = SECOND;

interface Verdict {
  /** When it happened, was met, or was found not to be. */
  time: string;
  outcome: "happened" | "met" | "unmet";
  /** What differed, for one that is unmet. */
  found: string[];
}

export interface StepResult extends Verdict {
  /** Its file and line. */
  place: string;
  step: string;
}

/** The shape of `ebb simulate --scenario --json`. */
export interface ScenarioRun {
  simulated: true;
  name: string;
  seed: number;
  from: string;
  to: string;
  passed: boolean;
  steps: StepResult[];
  violations: Violation[];
}

/** `within` ends as soon as it is met, and `for` takes its whole time even if it is not. */
async function verify(harness: Harness, observers: readonly Observer[], check: Check): Promise<Verdict> {
  const { world, clock } = harness;
  const meant = harness.workloadsAt(check.expect);
  const watched = observers.filter(({ workload }) => meant.includes(workload));
  const end = clock.now() + milliseconds(check.within ?? check.for ?? "0s");
  const goesOn = (found: string[]): boolean => (check.within === undefined ? found.length === 0 : found.length > 0);
  let found = await differences(check.expect, watched);
  while (goesOn(found) && clock.now() < end) {
    await world.runFor(CHECK_EVERY_MS);
    found = await differences(check.expect, watched);
  }
  const time = isoTime(clock.now());
  if (check.for !== undefined) await clock.runUntil(end);
  return { time, outcome: found.length === 0 ? "met" : "unmet", found };
}

function wording(step: Step): string {
  if ("injected" in step) {
    const { do: kind, ...fields } = step.injected;
    return Object.keys(fields).length > 0 ? `${kind} ${written(fields)}` : kind;
  }
  const { expect, within, for: lasting } = step.check;
  return [written(expect), within && `within ${within}`, lasting && `for ${lasting}`].filter(Boolean).join(" ");
}

async function take(harness: Harness, observers: readonly Observer[], step: Step): Promise<Verdict> {
  const { clock } = harness;
  const due = step.at === undefined ? clock.now() + milliseconds(step.after ?? "0s") : START + milliseconds(step.at);
  await clock.runUntil(Math.max(due, clock.now()));
  if ("check" in step) return verify(harness, observers, step.check);
  harness.inject(step.injected);
  return { time: isoTime(clock.now()), outcome: "happened", found: [] };
}

/** Runs every step, also after one that is unmet, and checks the safety rules throughout. */
export async function runScenario(
  scenario: Scenario,
  { seed, config }: { seed: number; config?: Config },
): Promise<{ run: ScenarioRun; audit: AuditEntry[] }> {
  const { name, claims, sets, services, assumptions } = scenario;
  const audit: AuditEntry[] = [];
  const world = new World({ start: START, seed, config, assumptions, onAudit: (entry) => audit.push(entry) });
  for (const service of services) build(world, service);
  for (const { region } of world.workloads.values()) region.trail.logging = scenario.trail;
  // The services exist by now, so this adds only the claims' own alarms.
  for (const claim of claims) world.provide(claim);
  const harness = new Harness(world, audit, seed);
  const observers = harness.workloadsAt({}).map((workload) => new Observer(harness, workload));
  for (const claim of [...claims, ...sets]) world.apply(claim);

  const steps: StepResult[] = [];
  for (const step of scenario.steps)
    steps.push({ place: step.source.placeOf([]), step: wording(step), ...(await take(harness, observers, step)) });
  checkForDefects(harness);
  const { violations } = harness.checker;
  const passed = violations.length === 0 && steps.every(({ outcome }) => outcome !== "unmet");
  const [from, to] = [isoTime(START), isoTime(harness.clock.now())];
  return { run: { simulated: true, name, seed, from, to, passed, steps, violations }, audit };
}
