import { counted } from "../../shared/api/format.ts";
import { crossCheck } from "../../shared/input/claim-file.ts";
import { loadConfig } from "../../shared/input/config-file.ts";
import { type FileError, type FileProblem, problemLine, problemsIn } from "../../shared/input/input-error.ts";
import type { ValidateOptions } from "../commands/setup.ts";
import { EXIT } from "../common/exit.ts";
import { print, printJson, progress } from "../common/terminal.ts";
import { absentDependencies, refusedComposites, sharedServices } from "./validate-checks.ts";
import { Contents, filesAt } from "./validate-input.ts";

interface Report {
  valid: boolean;
  files: number;
  checked: { claims: number; sets: number; configs: number; platformResources: number };
  skipped: number;
  againstConfig: boolean;
  problems: FileProblem[];
  warnings: FileProblem[];
}

function inOrder(errors: FileError[]): FileProblem[] {
  return errors
    .flatMap(({ problems }) => problems)
    .toSorted((one, other) => one.file.localeCompare(other.file, "en") || (one.line ?? 0) - (other.line ?? 0));
}

function reportOn(paths: string[], configFile: string | undefined): Report {
  const contents = new Contents();
  const given = configFile === undefined ? undefined : contents.attempt(() => loadConfig(configFile));
  const files = filesAt(paths);
  for (const file of files) contents.add(file);
  const { claims, sets, composites, configs, skipped } = contents;
  const config = configFile === undefined && configs.length === 1 ? configs[0] : given;
  const errors = [
    ...contents.errors,
    ...crossCheck([...claims, ...sets], config),
    ...sharedServices(claims),
    ...refusedComposites(composites, config),
  ];
  // A check in CI that looks at nothing must not pass.
  if (errors.length + claims.length + sets.length + composites.length + configs.length === 0) {
    errors.push(
      problemsIn(paths.join(", "), [{ message: "there is nothing of ebb's here to check. Check the path." }]),
    );
  }
  return {
    valid: errors.length === 0,
    files: files.length,
    checked: {
      claims: claims.length,
      sets: sets.length,
      configs: configs.length,
      platformResources: composites.length,
    },
    skipped,
    againstConfig: config !== undefined,
    problems: inOrder(errors),
    warnings: inOrder([...contents.warnings, ...absentDependencies(claims, composites)]),
  };
}

function summary({ checked, files, skipped, againstConfig }: Report): string[] {
  const counts = {
    claim: checked.claims,
    "claim set": checked.sets,
    "platform resource": checked.platformResources,
    configuration: checked.configs,
  };
  const parts = Object.entries(counts).flatMap(([noun, count]) => (count > 0 ? [counted(count, noun)] : []));
  return [
    `Valid: ${parts.join(", ")} in ${counted(files, "file")}.`,
    ...(skipped > 0 ? [`Skipped ${counted(skipped, "document")} of other kinds.`] : []),
    ...(againstConfig || checked.claims + checked.sets === 0
      ? []
      : ["Add --config ebb.yaml to check spokes and namespaces too."]),
  ];
}

export async function validate(paths: string[], options: ValidateOptions): Promise<void> {
  const report = reportOn(paths, options.config);
  if (!report.valid) process.exitCode = EXIT.badInput;
  if (options.json) return printJson(report);
  const warnings = report.warnings.map((warning) => ({ ...warning, message: `warning: ${warning.message}` }));
  for (const problem of [...report.problems, ...warnings]) process.stderr.write(`${problemLine(problem)}\n`);
  if (report.valid) return print(...summary(report));
  const files = new Set(report.problems.map(({ file }) => file));
  progress("failure", `${counted(report.problems.length, "problem")} in ${counted(files.size, "file")}.`);
}
