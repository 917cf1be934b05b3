import { IANAZone } from "luxon";
import * as z from "zod";
import { durationBetween } from "../../shared/api/duration.ts";
import { claimName, ecsName, label, textLike } from "../../shared/api/fields.ts";
import { isSchedule } from "../cloud/scheduled-scaling.ts";
import { FAULTS } from "./conditions.ts";

export const span = durationBetween("0s", "14d");
export const taskCount = z.int().min(0).max(5000);

export const where = {
  spoke: label.optional().describe("Only this spoke; all by default."),
  service: ecsName.optional().describe("Only this service; all by default."),
};
const whichClaim = { claim: claimName.optional().describe("Only this claim or set; all by default.") };
const shape = {
  method: z.enum(["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"]).optional().describe("GET by default."),
  path: textLike(/^\/[!-~]{0,2000}$/, "a path", "Start with / and percent-encode the rest.")
    .optional()
    .describe("`/` by default. The application returns the body sent to `/echo`, and answers `/status/404` with 404."),
  body: z
    .union([z.string().max(100_000), z.int().min(0).max(10_000_000)])
    .optional()
    .describe("Text, or a number of bytes."),
  takes: durationBetween("0s", "5m").optional().describe("How long the application needs to answer."),
  userAgent: textLike(/^[ -~]{1,500}$/, "a user agent", "Use plain ASCII.")
    .optional()
    .describe("None by default."),
  browser: z.boolean().optional().describe("Whether it asks for HTML, and runs the script on the waiting page."),
};

/** A fault, traffic or a change that is injected into a run. Scenario files and fuzz runs are both made of these. */
export const INJECTED_EVENTS = [
  z
    .strictObject({ do: z.enum(FAULTS), ...where, for: span, share: z.number().gt(0).max(1).optional() })
    .describe(
      "The fault lasts `for` that long. Where it strikes single calls or events, `share` is the part that it strikes.",
    ),
  z
    .strictObject({ do: z.enum(["loseLogs", "delayLogs"]), ...where, for: span })
    .describe("The access log never shows the requests of that time, or shows them only at its end."),
  z.strictObject({ do: z.literal("emptyTable") }).describe("The state table loses every item."),
  z
    .strictObject({ do: z.literal("sendRequests"), ...where, ...shape, count: z.int().min(1).max(1000).optional() })
    .describe("`count` requests arrive at once; one by default."),
  z
    .strictObject({ do: z.literal("setTraffic"), ...where, ...shape, requestsPerMinute: z.number().min(0).max(1e6) })
    .describe("Steady traffic arrives from now on."),
  z
    .strictObject({
      do: z.literal("sendMessages"),
      ...where,
      count: z.int().min(1).max(1000).optional(),
      delay: durationBetween("0s", "15m").optional(),
      fails: z.boolean().optional(),
    })
    .describe("The service's queue gets `count` messages, visible after `delay`. One that `fails` does so every time."),
  z
    .strictObject({ do: z.literal("compute"), ...where, for: span, cpu: z.number().min(1).max(100).optional() })
    .describe("The service's running tasks do a job of their own, at `cpu` percent; 90 by default."),
  z
    .strictObject({ do: z.literal("openConnection"), ...where, for: span })
    .describe("A WebSocket stays open for that long, and reconnects if it is cut."),
  z
    .strictObject({ do: z.literal("evictWaker"), ...where })
    .describe("ECS deregisters the waker from the service's target group."),
  z
    .strictObject({
      do: z.enum(["stopWakerTask", "killWakerTask"]),
      spoke: where.spoke,
      count: z.int().min(1).max(10).optional(),
    })
    .describe("ECS stops `count` of the waker's tasks, one by default; they die without warning. ECS replaces them."),
  z.strictObject({ do: z.literal("setCount"), ...where, count: taskCount }).describe("A person sets the task count."),
  z
    .strictObject({ do: z.literal("autoscale"), ...where, count: taskCount })
    .describe("An autoscaler sets the task count, within its range and suspensions."),
  z
    .strictObject({ do: z.literal("setMinimum"), ...where, minimum: taskCount })
    .describe("The scaling minimum changes."),
  z
    .strictObject({
      do: z.literal("scheduleScaling"),
      ...where,
      name: ecsName.optional(),
      schedule: z
        .string()
        .max(200)
        .refine(
          isSchedule,
          "is not a schedule. Write cron(0 8 ? * MON-FRI *), rate(2 hours) or at(2026-01-05T08:00:00).",
        ),
      timeZone: z
        .string()
        .refine((zone) => IANAZone.isValidZone(zone), "is not a time zone. Use a name such as Europe/Paris.")
        .optional(),
      minimum: taskCount.optional(),
      maximum: taskCount.optional(),
      startsIn: span.optional(),
      endsIn: span.optional(),
    })
    .describe(
      "A scheduled action is added, or replaces the one of that `name`. It sets the scaling `minimum`, `maximum` or both. A scenario starts on Monday 2026-01-05 at 00:00 UTC.",
    ),
  z
    .strictObject({ do: z.literal("predictScaling"), ...where, count: taskCount, for: span })
    .describe(
      "A predictive scaling policy wants `count` tasks in each hour that starts within `for`. It sets them 5 minutes ahead, even while scaling is suspended.",
    ),
  z
    .strictObject({ do: z.literal("fireAlarm"), spoke: where.spoke, alarm: z.string().min(1).max(255), for: span })
    .describe("An alarm that a claim names in `busyWhen` is in ALARM for that long. Each starts as OK."),
  z
    .strictObject({ do: z.literal("loseHost"), ...where })
    .describe("A host of the service fails, and its tasks die without warning. Its group replaces it."),
  z
    .strictObject({ do: z.literal("terraformApply"), ...where, count: taskCount.optional() })
    .describe("The count, minimum and suspensions go back to the starting ones."),
  z
    .strictObject({ do: z.literal("deploy"), ...where, count: taskCount.optional(), broken: z.boolean().optional() })
    .describe("A deployment begins. The tasks of a `broken` one fail their health check."),
  z
    .strictObject({ do: z.enum(["changeRule", "moveRule", "deleteWakerRule"]), ...where })
    .describe(
      "The application's rule gains or loses a path; it moves ahead of the waker's, or back; the waker's is deleted.",
    ),
  z
    .strictObject({ do: z.enum(["runTask", "disconnectAgents"]), ...where, for: span })
    .describe("A standalone task runs on the service's capacity; hosts stay registered but start no task."),
  z
    .strictObject({ do: z.literal("setTags"), ...where, tags: z.record(z.string(), z.string().nullable()) })
    .describe("The service gets these tags, and loses those that are null."),
  z
    .strictObject({ do: z.enum(["stopDatabase", "startDatabase"]), ...where })
    .describe("A person stops the service's databases, or starts them."),
  z
    .strictObject({ do: z.literal("connectToDatabase"), ...where, for: span })
    .describe("Something other than the service is connected to its databases for that long."),
  z
    .strictObject({ do: z.literal("editClaim"), ...whichClaim, spec: z.record(z.string(), z.unknown()) })
    .describe("Each field in `spec` is replaced whole. Without `claim`, those of a set are in its template."),
  z
    .strictObject({ do: z.enum(["deleteClaim", "createClaim"]), ...whichClaim })
    .describe("The claim is deleted, or comes back."),
  z
    .strictObject({ do: z.enum(["wake", "pause"]), ...whichClaim, spoke: label.optional(), for: span })
    .describe("An operator runs that command."),
] as const;

export type InjectedEvent = z.output<(typeof INJECTED_EVENTS)[number]>;
export type Doing<Kind extends InjectedEvent["do"], Each = InjectedEvent> = Each extends { do: infer Kinds }
  ? Kind extends Kinds
    ? Each
    : never
  : never;

/** Traffic is no fault. */
export function isDisturbance(injected: InjectedEvent): boolean {
  return !["sendRequests", "setTraffic", "openConnection", "sendMessages", "compute"].includes(injected.do);
}
