import { Document, isSeq, visit } from "yaml";
import { type CapacityClaim, claimId } from "../../shared/api/claim.ts";
import { POOL_MARKS } from "../../shared/api/names.ts";
import { printable } from "../../shared/input/input-error.ts";
import type { Proposal } from "../../shared/operate/adopt/adopt.ts";
import type { OptIn, Taggable } from "../../shared/operate/opt-in.ts";

/** For each kind of resource: its type in Terraform, and what ebb changes on it. */
const TERRAFORM: Record<Taggable, [type: string, ignored: string[]]> = {
  service: ["aws_ecs_service", ["desired_count"]],
  scalableTarget: ["aws_appautoscaling_target", ["min_capacity", "suspended_state"]],
  targetGroup: ["aws_lb_target_group", []],
  listener: ["aws_lb_listener", []],
  dbInstance: ["aws_db_instance", []],
  dbCluster: ["aws_rds_cluster", []],
  autoScalingGroup: ["aws_autoscaling_group", ["min_size", "desired_capacity"]],
};

function comment(lines: string[]): string[] {
  return lines.map((line) => `# ${printable(line).replace(/[\u2028\u2029]/g, " ")}`.trimEnd());
}

/** The claim without the fields that are at their defaults. */
export function manifestOf({ apiVersion, kind, metadata, spec }: CapacityClaim): object {
  const spokes = spec.spokes.map(({ spillTo, ...spoke }) => (spillTo.length > 0 ? { ...spoke, spillTo } : spoke));
  const { mode, queues, databases, sleep } = spec;
  return {
    apiVersion,
    kind,
    metadata,
    spec: { mode, spokes, ...(queues && { queues }), ...(databases && { databases }), sleep: { after: sleep.after } },
  };
}

export function claimFile({ claim, findings, notes }: Proposal): string {
  // Kubernetes reads YAML 1.1, in which a bare `no` or `1_000` is not text.
  const document = new Document(manifestOf(claim), { compat: "yaml-1.1" });
  visit(document, {
    Pair(_, { key, value }) {
      if (String(key) === "spillTo" && isSeq(value)) value.flow = true;
    },
  });
  const remarks = [...findings.map(({ spoke, message }) => `In ${spoke}: ${message}`), ...notes];
  const header = comment([
    "Observe mode changes no service. Run the opt-in script before you set mode: Enforce.",
    ...remarks,
  ]);
  return `${header.join("\n")}\n${document.toString({ flowCollectionPadding: false })}`;
}

function terraformBlock({ kind, key, value }: OptIn): string[] {
  const [type, ignored] = TERRAFORM[kind];
  const tag =
    kind === "autoScalingGroup"
      ? [
          "tag {",
          `  key                 = "${key}"`,
          `  value               = "${value}"`,
          "  propagate_at_launch = false",
          "}",
        ]
      : [`tags = { "${key}" = "${value}" }`];
  const lifecycle = ignored.length > 0 ? [`lifecycle { ignore_changes = [${ignored.join(", ")}] }`] : [];
  return [`resource "${type}" "this" {`, ...[...tag, ...lifecycle].map((line) => `  ${line}`), "}"];
}

/** Without this, terraform apply removes the tags that record how to undo ebb's changes to a group. */
const IGNORE_POOL_MARKS = [
  'provider "aws" {',
  `  ignore_tags { keys = [${POOL_MARKS.map((key) => `"${key}"`).join(", ")}] }`,
  "}",
];

/** What to add to the resources that Terraform manages, or its next apply removes the tags and ends each sleep. */
export function terraformFor({ optIns }: Proposal): string[] {
  const byKind = new Map(optIns.map((optIn) => [optIn.kind, optIn]));
  return [
    ...[...byKind.values()].flatMap(terraformBlock),
    ...(byKind.has("autoScalingGroup") ? IGNORE_POOL_MARKS : []),
  ];
}

/** The script checks the account before each spoke's commands, since another account may have a group of the same name. */
export function optInScript(proposal: Proposal, accountOf: (spoke: string) => string): string {
  const { claim, optIns } = proposal;
  const missing = optIns.filter(({ present }) => !present);
  const accounts = [...new Set(missing.map(({ spoke }) => accountOf(spoke)))];
  const branches = accounts.flatMap((account) => [
    `${account})`,
    ...missing.filter(({ spoke }) => accountOf(spoke) === account).map(({ command }) => `  ${command}`),
    "  ;;",
  ]);
  const tagging = [
    ...comment([
      `Lets ebb enforce ${claimId(claim)}. Run it once with credentials for each of: ${accounts.join(", ")}.`,
    ]),
    "set -eu",
    'case "$(aws sts get-caller-identity --query Account --output text)" in',
    ...branches,
    "*)",
    `  echo "Use credentials for one of: ${accounts.join(", ")}." >&2`,
    "  exit 1",
    "  ;;",
    "esac",
  ];
  return [
    "#!/bin/sh",
    ...(missing.length > 0 ? tagging : comment([`${claimId(claim)} has all its tags.`])),
    "",
    ...comment([
      "If Terraform manages these resources, add this to them, or its next apply removes the tags and ends each sleep.",
      "",
      ...terraformFor(proposal),
    ]),
    "",
  ].join("\n");
}
