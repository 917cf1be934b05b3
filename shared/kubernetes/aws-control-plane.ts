import { PutMetricDataCommand } from "@aws-sdk/client-cloudwatch";
import { PutEventsCommand, type PutEventsResultEntry } from "@aws-sdk/client-eventbridge";
import { DeleteMessageBatchCommand, type Message, ReceiveMessageCommand } from "@aws-sdk/client-sqs";
import * as z from "zod";
import { eventAbout } from "../api/claim-events.ts";
import { setStatusDetailSchema } from "../api/claim-set.ts";
import { describeError } from "../api/errors.ts";
import { CLAIM_SOURCE } from "../api/events.ts";
import { HUB_BUS, METRIC_NAMESPACE } from "../api/names.ts";
import { STATUS_SOURCE, statusDetailSchema } from "../api/status.ts";
import type { CloudWatch, EventBridge, Sqs } from "../aws/apis.ts";
import type { Listing, Store } from "../store/store.ts";
import type { ClaimEvent, ControlPlane, Log, StatusReport } from "./context.ts";

export const HEARTBEAT_METRIC = "BridgeHeartbeat";
export const LONG_POLL_SECONDS = 20;

const statusEventSchema = z.object({
  source: z.literal(STATUS_SOURCE),
  detail: z.union([statusDetailSchema, setStatusDetailSchema]),
});

interface AwsControlPlaneOptions {
  eventBridge: EventBridge;
  sqs: Sqs;
  cloudWatch: CloudWatch;
  store: Pick<Store, "list">;
  statusQueueUrl: string;
  log: Log;
}

function refusal(result: PutEventsResultEntry | undefined): string | undefined {
  if (result?.ErrorCode) return `EventBridge refused the event: ${result.ErrorCode} ${result.ErrorMessage}`;
  return result?.EventId ? undefined : "EventBridge gave no result for the event.";
}

export class AwsControlPlane implements ControlPlane {
  readonly #options: AwsControlPlaneOptions;

  constructor(options: AwsControlPlaneOptions) {
    this.#options = options;
  }

  async send(events: readonly ClaimEvent[], abortSignal: AbortSignal): Promise<(string | undefined)[]> {
    const Entries = events.map(({ claim, deleted }) => {
      const { type, detail } = eventAbout(claim, deleted);
      return { EventBusName: HUB_BUS, Source: CLAIM_SOURCE, DetailType: type, Detail: JSON.stringify(detail) };
    });
    const reply = await this.#options.eventBridge.send(new PutEventsCommand({ Entries }), { abortSignal });
    return events.map((_, index) => refusal(reply.Entries?.[index]));
  }

  async receive(abortSignal: AbortSignal): Promise<StatusReport[]> {
    const { sqs, statusQueueUrl: QueueUrl } = this.#options;
    const poll = new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, WaitTimeSeconds: LONG_POLL_SECONDS });
    const { Messages = [] } = await sqs.send(poll, { abortSignal });
    if (Messages.length === 0) return [];
    // A message that fails to be deleted is delivered again, which is harmless.
    const Entries = Messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
    await sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }), { abortSignal });
    return Messages.flatMap((message) => this.#statusIn(message) ?? []);
  }

  list(): Promise<Listing> {
    return this.#options.store.list();
  }

  async heartbeat(abortSignal: AbortSignal): Promise<void> {
    const MetricData = [{ MetricName: HEARTBEAT_METRIC, Value: 1, Unit: "Count" as const }];
    const command = new PutMetricDataCommand({ Namespace: METRIC_NAMESPACE, MetricData });
    await this.#options.cloudWatch.send(command, { abortSignal });
  }

  #statusIn({ MessageId, Body = "" }: Message): StatusReport | undefined {
    try {
      return statusEventSchema.parse(JSON.parse(Body)).detail;
    } catch (error) {
      this.#options.log.warn("Dropped a message that is not a status.", { MessageId, error: describeError(error) });
      return undefined;
    }
  }
}
