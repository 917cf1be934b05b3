// A load balancer's access logs, where AWS delivers them to CloudWatch Logs.

import {
  DescribeDeliveriesCommand,
  DescribeDeliveryDestinationsCommand,
  DescribeDeliverySourcesCommand,
  FilterLogEventsCommand,
} from "@aws-sdk/client-cloudwatch-logs";
import { type LogEntry, parseLogEntry } from "../api/access-log.ts";
import { ACCESS_LOG_PREFIX } from "../api/ignore.ts";
import { MINUTE } from "../api/time.ts";
import type { Logs } from "./apis.ts";
import { allPages } from "./paging.ts";

const FIRST_SPAN_MS = 10 * MINUTE;
const SPAN_GROWTH = 4;
// A page holds up to 1 MB, or about 1,000 entries.
const MOST_PAGES = 20;

/** The log groups that get these load balancers' access logs, one for each at most. */
export async function findAccessLogs(api: Logs, loadBalancerArns: readonly string[]): Promise<string[]> {
  const all = await allPages(async (nextToken?: string) => {
    const page = await api.send(new DescribeDeliverySourcesCommand({ nextToken }));
    return [page.deliverySources, page.nextToken];
  });
  const sources = all.filter(
    ({ logType, resourceArns }) =>
      logType === "ALB_ACCESS_LOGS" && resourceArns?.some((arn) => loadBalancerArns.includes(arn)),
  );
  if (sources.length === 0) return [];
  const [deliveries, destinations] = await Promise.all([
    allPages(async (nextToken?: string) => {
      const page = await api.send(new DescribeDeliveriesCommand({ nextToken }));
      return [page.deliveries, page.nextToken];
    }),
    allPages(async (nextToken?: string) => {
      const page = await api.send(new DescribeDeliveryDestinationsCommand({ nextToken }));
      return [page.deliveryDestinations, page.nextToken];
    }),
  ]);
  const groupAt = (arn: string | undefined): string[] => {
    const found = destinations.find((each) => each.arn === arn)?.deliveryDestinationConfiguration;
    const name = /:log-group:([^:]+)/.exec(found?.destinationResourceArn ?? "")?.[1];
    return name?.startsWith(ACCESS_LOG_PREFIX) ? [name] : [];
  };
  const groups = sources.flatMap(({ name }) =>
    deliveries
      .flatMap((each) => (each.deliverySourceName === name ? groupAt(each.deliveryDestinationArn) : []))
      .slice(0, 1),
  );
  return [...new Set(groups)].sort();
}

export interface LogSearch {
  logGroups: readonly string[];
  groupArns: readonly string[];
  from: number;
  now: number;
}

/**
 * The requests that are part of these target groups' RequestCount, each once, and the newest minutes first. It gives up
 * after so many pages, so a flood costs no more than that.
 */
export async function* loggedRequests(api: Logs, search: LogSearch): AsyncGenerator<LogEntry> {
  const { logGroups, groupArns, from, now } = search;
  // Only the ids that AWS gave the groups go into the query, and nothing from a claim.
  const ids = groupArns.map((arn) => `"${arn.slice(arn.lastIndexOf("/") + 1)}"`);
  const filterPattern = ids.length === 1 ? ids[0] : ids.map((id) => `?${id}`).join(" ");
  const seen = new Set<string>();
  let pages = 0;
  for (let [endTime, spanMs] = [now, FIRST_SPAN_MS]; endTime > from; endTime -= spanMs, spanMs *= SPAN_GROWTH) {
    const range = { startTime: Math.max(from, endTime - spanMs), endTime };
    for (const logGroupName of logGroups) {
      let nextToken: string | undefined;
      do {
        if (++pages > MOST_PAGES) return;
        const page = await api.send(new FilterLogEventsCommand({ logGroupName, filterPattern, ...range, nextToken }));
        for (const { message = "" } of page.events ?? []) {
          const entry = seen.has(message) ? undefined : parseLogEntry(message);
          seen.add(message);
          if (entry?.counted && groupArns.includes(entry.groupArn ?? "")) yield entry;
        }
        nextToken = page.nextToken;
      } while (nextToken);
    }
  }
}
