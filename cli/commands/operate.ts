// The commands that operate a running control plane.

import { type Command, Option, type OptionValues } from "@commander-js/extra-typings";
import {
  CLAIM_ARGUMENT,
  numberFrom,
  type OptionsOf,
  TIME_FORMS,
  withConnectOptions,
  withRangeOptions,
} from "./options.ts";

export type ConsoleOptions = OptionsOf<typeof addConsole>;
export type StatusOptions = OptionsOf<typeof addStatus>;
export type WhyOptions = OptionsOf<typeof addWhy>;
export type AuditOptions = OptionsOf<typeof addAudit>;
export type SavingsOptions = OptionsOf<typeof addSavings>;
export type OverrideOptions = OptionsOf<typeof addPause>;
export type FailoverOptions = OptionsOf<typeof addFailover>;

export function addConsole(ebb: Command) {
  const command = ebb
    .command("console")
    .summary("show the fleet, its charts, savings and audit trail in a web page")
    .description("Serves a read-only web page on this machine's loopback address, until Ctrl-C.")
    .option(
      "--port <n>",
      "the port to listen on; by default 7322, or a free one if that is taken",
      numberFrom(0, 65_535, true),
    )
    .option("--prices <file>", "your own prices, as for ebb savings");
  return withConnectOptions(command)
    .option("--json", 'print {"url": ...} once it listens')
    .addHelpText("after", "\nExamples:\n  ebb console --profile platform\n  ebb console --local --port 8080");
}

export function addStatus(ebb: Command) {
  const command = ebb
    .command("status")
    .summary("show what is awake where, since when, why, and what comes next")
    .description("Lists each claim's service in each spoke, then any override in force and whatever needs a person.")
    .argument("[claim]", CLAIM_ARGUMENT)
    .option("--spoke <name>", "only this spoke")
    .option("-n, --namespace <name>", "only this namespace")
    .option("-w, --watch", "go on, printing each line that changes");
  return withConnectOptions(command)
    .option("--json", "print JSON; with --watch, one line for each change")
    .addHelpText(
      "after",
      `
Examples:
  ebb status
  ebb status shop/storefront --watch
  ebb status --spoke eu-west-1 --json`,
    );
}

export function addWhy(ebb: Command) {
  const command = ebb
    .command("why")
    .summary("explain why a service is awake or asleep, or was")
    .description("Says in a few sentences, for each of the claim's spokes, what state it is in and what caused that.")
    .argument("<claim>", CLAIM_ARGUMENT)
    .option("--at <time>", `a time in the past: ${TIME_FORMS}`)
    .option("--spoke <name>", "only this spoke")
    .option("--logs <path>", "a file or folder of access logs, to show who keeps it awake and what to ignore");
  return withConnectOptions(command)
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      `
Examples:
  ebb why shop/storefront
  ebb why shop/storefront --logs ./alb-logs
  ebb why shop/storefront --at 03:12`,
    );
}

export function addAudit(ebb: Command) {
  const command = ebb
    .command("audit")
    .summary("print the audit trail")
    .description("Prints what ebb decided and changed, oldest first, with the operators' overrides that applied to it.")
    .argument("[claim]", `${CLAIM_ARGUMENT}; or fleet, pool:SPOKE/PROVIDER, database:SPOKE/NAME or waker:SPOKE`)
    .option("--spoke <name>", "only this spoke");
  const ranged = withRangeOptions(command, "24h")
    .addOption(new Option("-f, --follow", "go on, printing each new entry").conflicts("until"))
    .addOption(
      new Option("-o, --output <format>", "how to print it").choices(["table", "jsonl", "csv"]).default("table"),
    );
  return withConnectOptions(ranged)
    .addOption(new Option("--json", "the same as --output jsonl").conflicts("output"))
    .addHelpText(
      "after",
      `
Examples:
  ebb audit --since 2h --follow
  ebb audit shop/storefront --since 03:00 --until 04:00
  ebb audit --spoke eu-west-1 --since 2026-01-01 --output csv > january.csv`,
    );
}

export function addSavings(ebb: Command) {
  const command = ebb
    .command("savings")
    .summary("add up the hours and dollars saved, net of ebb's own cost")
    .description(
      "Estimates the saving from the audit trail. What claims in Observe mode would have saved is shown apart.",
    )
    .argument("[claim]", CLAIM_ARGUMENT)
    .option("--spoke <name>", "only this spoke")
    .option("-n, --namespace <name>", "only this namespace");
  const ranged = withRangeOptions(command, "30d")
    .addOption(
      new Option("--by <what>", "what each line adds up").choices(["claim", "spoke", "namespace"]).default("claim"),
    )
    .option("--prices <file>", "your own prices in YAML, in place of us-east-1's list prices");
  return withConnectOptions(ranged)
    .option("--json", "print JSON, by claim, spoke and namespace")
    .addHelpText(
      "after",
      `
Examples:
  ebb savings --since 7d
  ebb savings --by namespace --since 2026-01-01 --until 2026-02-01 --prices prices.yaml`,
    );
}

function withOverrideOptions<Opts extends OptionValues>(command: Command<[], Opts>, ...examples: string[]) {
  const scoped = command
    .argument("[claim]", CLAIM_ARGUMENT)
    .option("--spoke <name>", "every claim in this spoke, or the claim in this spoke alone")
    .option("--all", "every claim in every spoke")
    .option("--reason <text>", "why, for the status and the audit trail")
    .option("--timeout <duration>", "how long to wait until it has happened", "15m")
    .option("--no-wait", "return once the override is recorded");
  return withConnectOptions(scoped)
    .option("--json", "print the override and each service's state as JSON")
    .addHelpText("after", ["\nExamples:", ...examples].join("\n  "));
}

export function addWake(ebb: Command) {
  const command = ebb
    .command("wake")
    .summary("wake services and hold them awake for a time")
    .description("Wakes services and holds them awake, whatever their claims say. It needs neither Kubernetes nor Git.")
    .option("--for <duration>", "how long to hold them awake", "1h");
  return withOverrideOptions(
    command,
    'ebb wake shop/storefront --for 2h --reason "load test"',
    'ebb wake --spoke eu-west-1 --reason "taking over from eu-central-1"',
  );
}

export function addPause(ebb: Command) {
  const command = ebb
    .command("pause")
    .summary("wake services and have ebb leave them alone")
    .description("Wakes services, then takes ebb's alarms and target groups away. It needs neither Kubernetes nor Git.")
    .option("--for <duration>", "how long to pause; by default until ebb resume");
  return withOverrideOptions(
    command,
    'ebb pause --all --reason "incident 4211"',
    'ebb pause shop/storefront --for 2h --reason "moving the listener"',
  );
}

export function addResume(ebb: Command) {
  const command = ebb
    .command("resume")
    .summary("end a pause or a wake, so that the claims apply again")
    .description("Lifts every override that lies wholly within what you name. A wider one stays, and is reported.");
  return withOverrideOptions(command, 'ebb resume --all --reason "incident closed"', "ebb resume shop/storefront");
}

export function addFailover(ebb: Command) {
  const command = ebb
    .command("failover")
    .summary("make the standby control plane the active one")
    .description("Hands every spoke to the standby control plane, or back to the primary.")
    .option("--to <region>", "the hub that is to be active; the standby by default")
    .option("--reason <text>", "why, for the audit trail")
    .option("--dry-run", "change nothing")
    .option("--json", "print the result as JSON");
  return withConnectOptions(command).addHelpText(
    "after",
    `
Examples:
  ebb failover --dry-run                    say what would happen
  ebb failover --reason "us-east-2 is down" make the standby active
  ebb failover --to us-east-2               go back to the primary

It needs hub.standby in ebb.yaml, and nothing of the region that it leaves. For about a minute
no hub acts, and spokes wake services themselves. It then waits up to four more for the new hub to check every claim.
If it is interrupted, run it again. It signs in through the region of --to, and needs no --region.`,
  );
}
