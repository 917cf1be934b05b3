// SQS queues that the service works on. During a sleep the hub polls them: see controllers/queue-poll.

import * as z from "zod";
import { milliseconds } from "../../api/duration.ts";
import { textLike } from "../../api/fields.ts";
import { QUEUE_ALARM } from "../../api/names.ts";
import type { Reading } from "../../api/observed.ts";
import { why } from "../../api/reasons.ts";
import type { Sleep, WatchedQueue } from "../../api/state.ts";
import { MINUTE } from "../../api/time.ts";
import type { DecisionInput, ServiceInstance } from "../../cycle/input.ts";
import { type Demand, IDLE } from "../../cycle/interfaces.ts";
import { currentSleep, dryRunOf, isAsleep } from "../../cycle/phases.ts";
import { firstOf } from "../../cycle/rules/demand.ts";
import { type Ask, ask, sweepAfter } from "../../cycle/step.ts";
import { METRIC_LAG_MS } from "../requests/rates.ts";
import type { OwnAlarm, Source } from "../source.ts";
import { activeUntil, type QueueActivity, RETRIES_SPAN_MS, stuckMessage } from "./activity.ts";
import { discoverQueues } from "./discover.ts";

// CloudWatch lets one alarm add up no more metrics.
export const MOST_QUEUES = 10;
const RETRY_MS = MINUTE;
const DRY_RUN_READ_MS = 5 * MINUTE;

const queue = z.strictObject({
  name: textLike(/^[\w-]{1,80}(\.fifo)?$/, "a queue's name", "Give the name, not the URL or the ARN.")
    .meta({ maxLength: 80 })
    .describe("The queue's name, in the spoke's account and region."),
});

const fields = {
  queues: z
    .array(queue)
    .max(MOST_QUEUES)
    .optional()
    .describe(
      "SQS queues that the service works on. It sleeps once they have had no message, whether visible, in flight or delayed, for `sleep.after`, and a message wakes it within 30 seconds. Queues that its scaling policies name, or that its task role may receive from, count without being listed. If those show other work, which ebb cannot watch, it stays awake until this field is set. An empty list says that there is none.",
    ),
};

declare module "../../api/claim.ts" {
  interface ClaimSpec extends z.output<z.ZodObject<typeof fields>> {}
}

declare module "../../cycle/input.ts" {
  interface Observation {
    queues?: Reading<QueueActivity[]>;
  }
}

function watched({ state }: ServiceInstance): WatchedQueue[] {
  return state.discovery?.queues ?? [];
}

/** It is for a hub that does not answer: the spoke's restore function hears it too. */
const backlogAlarm: OwnAlarm = {
  wakes: true,
  spec: (service) => ({
    sources: watched(service)
      .slice(0, MOST_QUEUES)
      .map(({ name }) => ({
        namespace: "AWS/SQS",
        name: "ApproximateNumberOfMessagesVisible",
        dimensions: { QueueName: name },
        statistic: "Maximum",
      })),
    periodSeconds: 60,
    periods: 4,
    breaches: 2,
    fires: "above",
    threshold: 0,
    description: `Messages are waiting for ${service.state.service}.`,
  }),
};

function inUse({ name, depth }: QueueActivity): Demand {
  const cause = why("QueueInUse", `The queue ${name} ${depth > 0 ? "has messages" : "has had messages lately"}.`);
  return { is: "active", ...cause, evidence: { queue: name, messages: depth } };
}

function whileAwake(queues: QueueActivity[], { claim, now }: DecisionInput): Demand {
  const quietMs = milliseconds(claim.spec.sleep.after);
  const quietAt = (each: QueueActivity): number => activeUntil(each, now) + quietMs + METRIC_LAG_MS;
  const [busiest] = queues.toSorted((one, other) => quietAt(other) - quietAt(one));
  if (busiest && now < quietAt(busiest))
    return { ...inUse(busiest), ...firstOf(queues, stuckMessage), recheckAt: quietAt(busiest) } as Demand;
  const cause = why("Idle", `No message in ${claim.spec.sleep.after}.`);
  return { is: "idle", explain: () => cause };
}

/** A worker that still runs can take a message and finish it between two polls, so its metrics count too. */
function duringSleep(queues: QueueActivity[], sleep: Sleep, now: number): Demand {
  const used = queues.find((each) => activeUntil(each, now) > sleep.startedAt - METRIC_LAG_MS);
  return used ? inUse(used) : IDLE;
}

function isReadDue({ state }: ServiceInstance, { now }: DecisionInput): boolean {
  return !dryRunOf(state) || now >= (state.trafficCheck?.at ?? 0) + DRY_RUN_READ_MS;
}

function evaluate(service: ServiceInstance, input: DecisionInput): Demand | Ask {
  if (watched(service).length === 0) return IDLE;
  const { queues } = service.seen;
  if (!queues) return (isReadDue(service, input) && ask(service, "queues")) || IDLE;
  const sleep = currentSleep(service.state);
  // The discovery just before a stop can find a queue that this pass has not read.
  const unread = queues.ok && watched(service).find(({ name }) => !queues.value.some((each) => each.name === name));
  if (unread) return { is: "unknown", ...why("EvidenceMissing", `The queue ${unread.name} has not been read yet.`) };
  if (queues.ok) return sleep ? duringSleep(queues.value, sleep, input.now) : whileAwake(queues.value, input);
  const cause = why("EvidenceMissing", `Its queues could not be read. ${queues.error}`);
  // Nothing else would wake it for a message.
  return { is: isAsleep(service.state) ? "active" : "unknown", ...cause, recheckAt: input.now + RETRY_MS };
}

export const queues: Source = {
  cost: "billed",
  fields,
  permissions: () => [{ sid: "CountMessages", actions: ["sqs:GetQueueAttributes"], resources: ["*"] }],
  alarms: { [QUEUE_ALARM]: backlogAlarm },
  discover: discoverQueues,
  canWake: (service) => watched(service).length > 0,
  evaluate,

  reads: {
    queues(reader, service, { claim, now }) {
      const { state } = service;
      const quietFrom = now - Math.max(milliseconds(claim.spec.sleep.after), RETRIES_SPAN_MS);
      const from = Math.max(quietFrom, currentSleep(state)?.startedAt ?? 0) - METRIC_LAG_MS;
      // With no worker, every message stays in the queue.
      const needsFlow = !isAsleep(state);
      return Promise.all(
        watched(service).map(async ({ name, url }) => {
          const flow = needsFlow ? await reader.queueFlow(name, from, now) : undefined;
          return { name, flow, depth: await reader.queueDepth(url) };
        }),
      );
    },
  },

  recheck: (service, { now }) => [
    dryRunOf(service.state) && watched(service).length > 0 ? sweepAfter(now + DRY_RUN_READ_MS) : undefined,
  ],

  track({ state, seen }, { now }) {
    return seen.queues && dryRunOf(state) ? { ...state, trafficCheck: { at: now, dueAt: now, why: state.why } } : state;
  },
};
