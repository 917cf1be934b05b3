// What a task role lets a service consume. Wherever that cannot be known, the answer errs towards more.

import type { Consumed, PolicyStatement } from "../../api/hidden-work.ts";
import { type Location, partitionOf } from "../../api/names.ts";
import { covers, FIELD, overlap, SEGMENT } from "./patterns.ts";

interface Consumable {
  what: string;
  /** The calls that take work from it. Sending to it is not work. */
  actions: string[];
  service: string;
  /** The end of its ARN. A grant on a DynamoDB table often has GetRecords, and still gives no right to its stream. */
  resource: string;
}

const QUEUES: Consumable = { what: "SQS queues", actions: ["sqs:ReceiveMessage"], service: "sqs", resource: FIELD };

const OTHERS: Consumable[] = [
  {
    what: "Kinesis streams",
    actions: ["kinesis:GetRecords", "kinesis:SubscribeToShard"],
    service: "kinesis",
    resource: "stream/*",
  },
  {
    what: "DynamoDB streams",
    actions: ["dynamodb:GetRecords"],
    service: "dynamodb",
    resource: `table/${FIELD}/stream/${SEGMENT}`,
  },
  { what: "Kafka topics", actions: ["kafka-cluster:ReadData"], service: "kafka", resource: "topic/*" },
  {
    what: "Step Functions activities",
    actions: ["states:GetActivityTask"],
    service: "states",
    resource: `activity:${FIELD}`,
  },
];

const VARIABLE = /\$\{[^}]*\}/g;
const EXAMPLES = 3;

/** A policy variable may stand for anything. */
function atMost(patterns: string[]): string[] {
  return patterns.map((pattern) => pattern.replace(VARIABLE, "*"));
}

function atLeast(patterns: string[]): string[] {
  return patterns.filter((pattern) => !pattern.includes("${"));
}

function isAbout({ actions }: PolicyStatement, action: string): boolean {
  return actions.patterns.some((pattern) => overlap(pattern.toLowerCase(), action.toLowerCase())) !== actions.not;
}

/** What is left of a pattern once all but `spared` are denied. */
function within(pattern: string, spared: string[]): string[] {
  return spared.filter((each) => overlap(each, pattern)).map((each) => (covers(pattern, each) ? each : pattern));
}

/** The patterns of the resources, among those of this form, on which the action may be allowed. */
function allowedOn(statements: PolicyStatement[], action: string, form: string): string[] {
  const about = statements.filter((statement) => isAbout(statement, action));
  // A condition may hold for an Allow, and fail for a Deny.
  const denials = about.filter(({ allows, conditional }) => !allows && !conditional).map(({ resources }) => resources);
  const denied = denials.flatMap(({ not, patterns }) => (not ? [] : atLeast(patterns)));
  const spared = denials.filter(({ not }) => not).map(({ patterns }) => atMost(patterns));
  return about
    .filter(({ allows }) => allows)
    .flatMap(({ resources: { not, patterns } }) => {
      const excluded = [...denied, ...(not ? atLeast(patterns) : [])];
      return spared
        .reduce((left, some) => left.flatMap((pattern) => within(pattern, some)), not ? ["*"] : atMost(patterns))
        .filter((pattern) => overlap(pattern, form))
        .filter((pattern) => !excluded.some((each) => covers(each, pattern) || covers(each, form)));
    });
}

function some(items: string[]): string {
  const more = items.length > EXAMPLES ? ` and ${items.length - EXAMPLES} more` : "";
  return items.slice(0, EXAMPLES).join(", ") + more;
}

export function consumedByRole(role: string, statements: PolicyStatement[], { account, region }: Location): Consumed {
  const partition = partitionOf(region);
  const patternsOf = ({ actions, service, resource }: Consumable): string[] => {
    const form = `arn:${partition}:${service}:${FIELD}:${FIELD}:${resource}`;
    return [...new Set(actions.flatMap((action) => allowedOn(statements, action, form)))];
  };
  const local = `arn:${partition}:sqs:${region}:${account}:`;
  const nameIn = (pattern: string): string => pattern.slice(pattern.lastIndexOf(":") + 1);
  const ofQueues = patternsOf(QUEUES);
  // With a wildcard for the region, it may mean the queue of that name here as well as others.
  const here = ofQueues.filter((pattern) => !/[*?]/.test(nameIn(pattern)) && covers(pattern, local + nameIn(pattern)));
  const elsewhere = ofQueues.filter((pattern) => !here.includes(pattern) || pattern !== local + nameIn(pattern));
  const found = [
    { what: QUEUES.what, patterns: elsewhere },
    ...OTHERS.map((kind) => ({ what: kind.what, patterns: patternsOf(kind) })),
  ].flatMap(({ what, patterns }) => (patterns.length > 0 ? `${what} (${some(patterns)})` : []));
  return {
    queues: here.map(nameIn),
    unwatched: found.length > 0 ? [`Its task role ${role} may read from ${found.join(", ")}.`] : [],
  };
}
