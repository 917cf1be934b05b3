import type * as Sdk from "@aws-sdk/client-cloudwatch-logs";
import { awsError, type Operations, page, type Reply } from "./api.ts";
import { MINUTE, SECOND } from "./clock.ts";
import type { LoadBalancer, Target, TargetGroup } from "./elb.ts";
import type { HttpRequest } from "./http.ts";
import type { Place } from "./place.ts";

// AWS states no delay for CloudWatch Logs. This is the one that it states for S3: a batch every five minutes.
const BATCH_MS = 5 * MINUTE;
const INGESTION_MS = 20 * SECOND;
// About what fits in a reply of 1 MB.
const EVENTS_PER_PAGE = 1000;
// A long simulation would otherwise keep every request.
const MOST_KEPT = 100_000;

export interface Logged {
  request: HttpRequest;
  client: string;
  group: TargetGroup | undefined;
  target: Target | undefined;
  copies: number;
}

interface Stored extends Logged {
  id: number;
  at: number;
  deliveredAt: number;
}

/** The delivery of one Application Load Balancer's access log to a log group, as JSON. */
export class AccessLog {
  readonly loadBalancer: LoadBalancer;
  logGroup: string;
  /** Requests until then are never logged. */
  lostUntil = 0;
  /** Nothing is delivered until then. */
  heldUntil = 0;
  /** What AWS bills for. */
  readonly bytes = { ingested: 0, read: 0 };
  readonly #place: Place;
  #stored: Stored[] = [];
  #ids = 0;

  constructor(place: Place, loadBalancer: LoadBalancer) {
    this.#place = place;
    this.loadBalancer = loadBalancer;
    this.logGroup = `/aws/vendedlogs/elasticloadbalancing/${loadBalancer.name}`;
  }

  add(logged: Logged): void {
    const at = this.#place.clock.now();
    if (at < this.lostUntil) return;
    const deliveredAt = Math.max(this.heldUntil, (Math.floor(at / BATCH_MS) + 1) * BATCH_MS + INGESTION_MS);
    const stored = { ...logged, id: ++this.#ids, at, deliveredAt };
    this.bytes.ingested += this.#message(stored, 0).length * logged.copies;
    if (this.#stored.push(stored) > 2 * MOST_KEPT) this.#stored = this.#stored.slice(-MOST_KEPT);
  }

  /** Oldest first, with both ends included. */
  *events(from: number, to: number): Generator<{ timestamp: number; message: string }> {
    const now = this.#place.clock.now();
    for (const stored of this.#stored.slice(this.#stored.findLastIndex(({ at }) => at < from) + 1)) {
      if (stored.at > to) return;
      for (let copy = 0; stored.deliveredAt <= now && copy < stored.copies; copy++)
        yield { timestamp: stored.at, message: this.#message(stored, copy) };
    }
  }

  /** The fields that tell of the answer are left out. */
  #message({ id, at, request, client, group, target }: Stored, copy: number): string {
    const time = new Date(at).toISOString().replace("Z", "000Z");
    return JSON.stringify({
      type: "https",
      time,
      elb: this.loadBalancer.arn.split(":loadbalancer/")[1],
      client_port: `${client}:40000`,
      target_port: target ? `${target.id}:${target.port}` : "-",
      request_line: `${request.method} https://${request.headers.host?.[0]}:443${request.target} HTTP/1.1`,
      user_agent: request.headers["user-agent"]?.[0] ?? "-",
      target_group_arn: group?.arn ?? "-",
      trace_id: `Root=1-${id}-${copy}`,
      request_creation_time: time,
      actions_executed: group ? "forward" : "fixed-response",
    });
  }
}

/** Only quoted terms: all of them, or any of them if each has a `?`. */
function matcher(pattern = ""): (message: string) => boolean {
  if (!/^(\??"[^"]+" ?)*$/.test(pattern)) throw awsError("InvalidParameterException", "Invalid filter pattern.");
  const terms = [...pattern.matchAll(/"([^"]+)"/g)].map(([, term = ""]) => term);
  return (message) => terms[pattern.startsWith("?") ? "some" : "every"]((term) => message.includes(term));
}

export function logsApi(place: Place, logs: ReadonlyMap<LoadBalancer, AccessLog>): Operations {
  const listed = <Item>(token: string | undefined, item: (log: AccessLog) => Item): [Item[], string | undefined] =>
    page([...logs.values()].map(item), token, 50);
  const destinationArn = ({ loadBalancer }: AccessLog): string =>
    place.arn("logs", `delivery-destination:${loadBalancer.name}`);
  return {
    DescribeDeliverySources(input: Sdk.DescribeDeliverySourcesRequest): Sdk.DescribeDeliverySourcesResponse {
      const [deliverySources, nextToken] = listed(input.nextToken, ({ loadBalancer: { name, arn } }) => ({
        name,
        resourceArns: [arn],
        logType: "ALB_ACCESS_LOGS",
      }));
      return { deliverySources, nextToken };
    },

    DescribeDeliveries(input: Sdk.DescribeDeliveriesRequest): Sdk.DescribeDeliveriesResponse {
      const [deliveries, nextToken] = listed(input.nextToken, (log) => ({
        deliverySourceName: log.loadBalancer.name,
        deliveryDestinationArn: destinationArn(log),
      }));
      return { deliveries, nextToken };
    },

    DescribeDeliveryDestinations(
      input: Sdk.DescribeDeliveryDestinationsRequest,
    ): Sdk.DescribeDeliveryDestinationsResponse {
      const [deliveryDestinations, nextToken] = listed(input.nextToken, (log) => ({
        arn: destinationArn(log),
        deliveryDestinationConfiguration: { destinationResourceArn: place.arn("logs", `log-group:${log.logGroup}:*`) },
      }));
      return { deliveryDestinations, nextToken };
    },

    FilterLogEvents(input: Sdk.FilterLogEventsCommandInput): Reply<Sdk.FilterLogEventsCommandOutput> {
      const log = [...logs.values()].find(({ logGroup }) => logGroup === input.logGroupName);
      if (!log) throw awsError("ResourceNotFoundException", "The specified log group does not exist.");
      const matches = matcher(input.filterPattern);
      const first = Number(input.nextToken ?? 0);
      const events: Sdk.FilteredLogEvent[] = [];
      let found = 0;
      for (const event of log.events(input.startTime ?? 0, input.endTime ?? Infinity)) {
        if (!matches(event.message) || found++ < first) continue;
        if (events.length === EVENTS_PER_PAGE) return { events, nextToken: String(first + EVENTS_PER_PAGE) };
        events.push(event);
        log.bytes.read += event.message.length;
      }
      return { events };
    },
  };
}
