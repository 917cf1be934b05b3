import * as z from "zod";
import { auditEntrySchema } from "../../shared/api/audit.ts";
import { reasonSchema } from "../../shared/api/reasons.ts";
import { claimStatusSchema } from "../../shared/api/status.ts";
import { where } from "../faults/injected-event.ts";
import { suspensions } from "./cloud.ts";

const figure = z.number().min(0);
const boundsSchema = z
  .strictObject({ atLeast: figure.optional(), atMost: figure.optional() })
  .refine((bounds) => Object.keys(bounds).length > 0, "is empty. Give atLeast, atMost or both.")
  .refine(
    ({ atLeast = 0, atMost = atLeast }) => atLeast <= atMost,
    "can never be met. Put atLeast at or below atMost.",
  );
const amount = z
  .union([figure, boundsSchema], { error: "is not an amount. Write a number, { atLeast: 1 } or { atMost: 3 }." })
  .optional();
const words = z.string().min(1).max(200).optional().describe("Text that the message contains.");

const auditSchema = z.strictObject({
  event: auditEntrySchema.shape.event.optional(),
  reason: reasonSchema.optional(),
  says: words,
  count: amount.describe("How many there are; at least one by default."),
});

const facts = {
  phase: claimStatusSchema.shape.spokes.element.shape.phase.optional().describe("The phase that ebb last stored."),
  reason: reasonSchema.optional().describe("The reason that ebb last stored."),
  says: words,
  audit: auditSchema
    .optional()
    .describe("Entries about the service, its pool, its claim or the fleet, chosen by these fields."),
  desiredCount: amount.describe("The service's task count."),
  runningTasks: amount.describe("Its running tasks, including those that drain."),
  healthyTargets: amount.describe("Its healthy tasks. The waker is not counted."),
  deploying: z.boolean().optional().describe("Whether a deployment is under way."),
  minTasks: amount.describe("Its scaling minimum."),
  maxTasks: amount.describe("Its scaling maximum."),
  suspended: suspensions.optional().describe("Exactly the kinds of scaling that are suspended."),
  hosts: amount.describe("The billed instances in its pool."),
  jobs: amount.describe("The standalone tasks that run on them."),
  jobsDone: amount.describe("The messages of its queue that were worked on and deleted."),
  jobsKilled: amount.describe("The jobs whose task stopped before they were done."),
  database: z
    .enum(["available", "stopping", "stopped", "starting"])
    .optional()
    .describe("The status in RDS of the first database that its claim names."),
  databaseHours: amount.describe("The hours for which its databases were billed."),
  wakerInFront: z
    .boolean()
    .optional()
    .describe("Whether the waker is in its target group, or behind a rule ahead of the application's."),
  savedCount: amount.describe("The count in its restore record, or 0."),
  sleeps: amount.describe("How often its count went to zero."),
  wakes: amount.describe("How often it came back."),
  savedInstanceHours: amount.describe("What `ebb savings` reports for its claim in its spoke."),
  direct: amount.describe("Requests that went straight to a task."),
  spilled: amount.describe("Requests that another spoke served."),
  held: amount.describe("Requests that waited and were then served."),
  refused: amount.describe("Requests that got 503 with Retry-After."),
  lost: amount.describe("Requests that got any other error."),
  connectionsCut: amount.describe("WebSockets that ended before their clients closed them."),
  answered: amount.describe("Requests that were served or told to retry."),
};

export const expectationSchema = z
  .strictObject({ ...where, ...facts })
  .refine((expectation) => Object.keys(expectation).some((key) => key in facts), {
    error: "checks nothing. Add a fact, such as phase: Asleep.",
    when: ({ issues }) => issues.length === 0,
  })
  .describe(
    "Every fact must hold of every chosen service at once. Counts run from the start. An amount is a number, `{ atLeast: 1 }`, `{ atMost: 3 }` or both.",
  );

export type Expectation = z.output<typeof expectationSchema>;
export type Fact = keyof typeof facts;
export type Amount = NonNullable<z.output<typeof amount>>;
export type AuditWanted = z.output<typeof auditSchema>;
