import { expect, test } from "vitest";
import { KEEP_ALIVE } from "../../shared/api/route.ts";
import { checkReach } from "../../shared/aws/agent-function.ts";
import { publish } from "../../shared/aws/events.ts";
import { sendMessages } from "../../shared/aws/queue.ts";
import { fake } from "./fake.ts";

test("an event that EventBridge refuses inside a 200 is an error", async () => {
  const api = fake({ PutEvents: [{ FailedEntryCount: 1, Entries: [{ ErrorCode: "ThrottlingException" }] }] });
  await expect(publish(api, { bus: "b", source: "s", detailType: "t", detail: {} })).rejects.toThrow(
    "ThrottlingException",
  );
});

test("a message that SQS refuses is an error, once the later batches have been sent", async () => {
  const sqs = fake({ SendMessageBatch: [{ Failed: [{ Id: "3", Code: "InternalError" }] }, {}] });
  await expect(sendMessages(sqs, "url", Array(12).fill({ body: "x" }))).rejects.toThrow(
    "refused 1 of 12 messages: InternalError",
  );
  expect(sqs.calls.map(({ input }) => input.Entries.length)).toEqual([10, 2]);
});

test("a delay is rounded up, so that a reminder is never early, and kept within what SQS takes", async () => {
  const sqs = fake({ SendMessageBatch: [{}] });
  await sendMessages(
    sqs,
    "url",
    [undefined, -1500, 1001, 1e9].map((delayMs) => ({ body: "x", delayMs })),
  );
  expect(sqs.calls[0].input.Entries.map((entry) => entry.DelaySeconds)).toEqual([0, 0, 2, 900]);
});

test.each([
  ["crashes", { FunctionError: "Unhandled", Payload: Buffer.from('{"unreachable":{}}') }, "The agent failed"],
  ["answers something else", { Payload: Buffer.from("{}") }, "unreachable"],
  ["answers nothing", {}, "no Payload"],
])("an agent that %s has not proved the waker's reach", async (_how, reply, cause) => {
  await expect(checkReach(fake({ Invoke: [reply] }), "arn", KEEP_ALIVE)).rejects.toThrow(cause);
});
