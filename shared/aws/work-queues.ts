// The users' own SQS queues. ebb only ever counts their messages: receiving one would count towards its dead-letter limit.

import { GetQueueAttributesCommand, GetQueueUrlCommand } from "@aws-sdk/client-sqs";
import type { QueueFlow } from "../api/observed.ts";
import { MINUTE, startOfMinute } from "../api/time.ts";
import type { CloudWatch, Sqs } from "./apis.ts";
import { isDenial } from "./failures.ts";
import { completeResults, metricQuery, valuesByStep } from "./metrics.ts";
import { required, unless } from "./replies.ts";

const DEPTHS = [
  "ApproximateNumberOfMessages",
  "ApproximateNumberOfMessagesNotVisible",
  "ApproximateNumberOfMessagesDelayed",
] as const;

const FLOWS = {
  sent: { name: "NumberOfMessagesSent", statistic: "Sum" },
  received: { name: "NumberOfMessagesReceived", statistic: "Sum" },
  deleted: { name: "NumberOfMessagesDeleted", statistic: "Sum" },
  inFlight: { name: "ApproximateNumberOfMessagesNotVisible", statistic: "Maximum" },
} as const;

export async function findQueueUrl(sqs: Sqs, QueueName: string): Promise<string | undefined> {
  try {
    return (await unless(sqs.send(new GetQueueUrlCommand({ QueueName })), "QueueDoesNotExist"))?.QueueUrl;
  } catch (error) {
    if (isDenial(error)) return undefined;
    throw error;
  }
}

/** The messages that are visible, in flight or delayed. */
export async function queueDepth(sqs: Sqs, QueueUrl: string): Promise<number> {
  const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: [...DEPTHS] }));
  return DEPTHS.reduce((sum, name) => sum + Number(required(Attributes?.[name], name)), 0);
}

export async function queueFlow(api: CloudWatch, QueueName: string, from: number, now: number): Promise<QueueFlow> {
  const [start, end] = [startOfMinute(from), startOfMinute(now) + MINUTE];
  const queries = Object.entries(FLOWS).map(([id, metric]) =>
    metricQuery(id, { namespace: "AWS/SQS", dimensions: { QueueName }, ...metric }, 60),
  );
  const results = await completeResults(api, queries, start, end);
  const byMinute = (id: keyof typeof FLOWS): number[] =>
    valuesByStep(results, id, { from: start, steps: (end - start) / MINUTE, stepMs: MINUTE });
  return {
    start,
    sent: byMinute("sent"),
    received: byMinute("received"),
    deleted: byMinute("deleted"),
    inFlight: byMinute("inFlight"),
  };
}
