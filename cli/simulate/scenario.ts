import type { AuditEntry } from "../../shared/api/audit.ts";
import { formatDuration } from "../../shared/api/duration.ts";
import { counted } from "../../shared/api/format.ts";
import { loadConfig } from "../../shared/input/config-file.ts";
import type { ScenarioRun, StepResult } from "../../sim/scenario/run.ts";
import { runScenario } from "../../sim/scenario/run.ts";
import { loadScenario } from "../../sim/scenario/scenario-file.ts";
import type { SimulateOptions } from "../commands/try.ts";
import { EXIT } from "../common/exit.ts";
import { checkOutputs, writeAudit } from "../common/output-file.ts";
import { marked, print, printJson, styled } from "../common/terminal.ts";
import { safetyVerdict } from "./report-text.ts";

const TIME_WIDTH = 9;
const EVENTS_SHOWN: readonly AuditEntry["event"][] = [
  "PhaseChanged",
  "DatabaseChanged",
  "KeptAwake",
  "WakeOverdue",
  "SleepingStopped",
];

function stepLines({ outcome, step, place, found }: StepResult): string[] {
  if (outcome === "happened") return [styled(`► ${step}`, undefined)];
  if (outcome === "met") return [marked("success", step)];
  return [marked("failure", step), ...found.map((each) => styled(`  ${place}: ${each}`, "red"))];
}

function entryLine({ claim, spoke, event, to, reason, message }: AuditEntry): string {
  const what = (["PhaseChanged", "DatabaseChanged"].includes(event) && to) || event;
  // A database's key has its spoke in it.
  const subject = event === "DatabaseChanged" ? [claim] : [claim, spoke];
  return styled(`  ${[...subject, what].filter(Boolean).join(" ")} (${reason}): ${message}`, "dim");
}

/** The steps and what ebb decided between them, in order of time, and then the verdict. */
function scenarioText(run: ScenarioRun, audit: readonly AuditEntry[]): string[] {
  const { name, seed, from, steps, violations } = run;
  const since = (time: string): number => Date.parse(time) - Date.parse(from);
  const timed = [
    ...audit
      .filter(({ event }) => EVENTS_SHOWN.includes(event))
      .map((each) => ({ at: since(each.time), lines: [entryLine(each)] })),
    ...steps.map((each) => ({ at: since(each.time), lines: stepLines(each) })),
  ].sort((one, other) => one.at - other.at);
  const expected = steps.filter(({ outcome }) => outcome !== "happened");
  const met = expected.filter(({ outcome }) => outcome === "met");
  return [
    styled(name, "bold"),
    "",
    ...timed.flatMap(({ at, lines }) =>
      lines.map((line, index) => `${(index === 0 ? formatDuration(at) : "").padStart(TIME_WIDTH)} ${line}`),
    ),
    "",
    `Met ${met.length} of ${counted(expected.length, "expectation")}. Simulated with seed ${seed}, not run on AWS.`,
    ...safetyVerdict(violations),
  ];
}

export async function runScenarioFile(file: string, options: SimulateOptions): Promise<void> {
  const config = options.config === undefined ? undefined : loadConfig(options.config);
  const scenario = loadScenario(file, config);
  checkOutputs({ "--audit": options.audit }, [...scenario.files, options.config]);

  const { run, audit } = await runScenario(scenario, { seed: options.seed, config });
  if (!run.passed) process.exitCode = EXIT.found;
  writeAudit(options.audit, audit);
  await (options.json ? printJson(run) : print(...scenarioText(run, audit)));
}
