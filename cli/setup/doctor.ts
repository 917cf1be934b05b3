import type { ClaimOrSet } from "../../shared/api/claim-set.ts";
import { counted } from "../../shared/api/format.ts";
import { crossCheck } from "../../shared/input/claim-file.ts";
import { InputError, printable } from "../../shared/input/input-error.ts";
import type { Check, Status } from "../../shared/operate/doctor/check.ts";
import { doctor } from "../../shared/operate/doctor/doctor.ts";
import type { DoctorOptions } from "../commands/setup.ts";
import { EXIT } from "../common/exit.ts";
import { marked, print, printJson, progress, styled } from "../common/terminal.ts";
import { connect } from "../connect/connect.ts";
import { Contents, filesAt } from "./validate-input.ts";

function section({ claim, spoke }: Check): string {
  if (claim?.startsWith("set:")) return `Set ${claim.slice("set:".length)}`;
  if (claim) return `Claim ${claim}`;
  return spoke ? `Spoke ${spoke}` : "Hub";
}

function linesOf({ status, claim, spoke, message, fix, commands = [] }: Check): string[] {
  return [
    `  ${marked(status === "pass" ? "success" : status, claim && spoke ? `${spoke}: ${message}` : message)}`,
    ...(fix && fix !== message ? [`    ${printable(fix)}`] : []),
    ...commands.map((command) => `      ${styled(command, "cyan")}`),
  ];
}

function report(checks: Check[], failures: number, warnings: number): string[] {
  const titles = checks.map(section);
  const body = checks.flatMap((check, index) => {
    const title = titles[index] === titles[index - 1] ? [] : [styled(section(check), "bold")];
    return [...title, ...linesOf(check)];
  });
  const warned = warnings > 0 ? `, with ${counted(warnings, "warning")}` : "";
  return [
    ...body,
    "",
    failures > 0
      ? marked("failure", `${counted(failures, "check")} failed${warned}`)
      : marked("success", `All checks passed${warned}`),
  ];
}

/** Reads files and folders as `ebb validate` does. */
function claimsAt(paths: string[]): ClaimOrSet[] {
  const contents = new Contents();
  for (const named of filesAt(paths)) contents.add(named);
  const entries = [...contents.claims, ...contents.sets];
  const [error] = [...contents.errors, ...crossCheck(entries)];
  if (error) throw error;
  if (entries.length > 0) return entries.map(({ claim }) => claim);
  const fix = contents.configs.length > 0 ? "Give ebb.yaml with --config." : "Check the path.";
  throw new InputError(printable(`There is no claim in ${paths.join(", ")}. ${fix}`));
}

export async function doctorCommand(files: string[], options: DoctorOptions): Promise<void> {
  const given = files.length > 0 ? claimsAt(files) : undefined;
  const checks = await doctor(await connect(options), given, (text) => progress("action", text));
  const count = (wanted: Status): number => checks.filter(({ status }) => status === wanted).length;
  const [failures, warnings] = [count("failure"), count("warning")];
  await (options.json ? printJson({ failures, warnings, checks }) : print(...report(checks, failures, warnings)));
  if (failures > 0) process.exitCode = EXIT.found;
}
