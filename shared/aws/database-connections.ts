import type { DatabaseView } from "../api/database.ts";
import type { CloudWatch } from "./apis.ts";
import { completeResults, metricQuery } from "./metrics.ts";

export interface Connections {
  /** The newest minute for which every instance has reported. A database reports 0 too, so no point proves nothing. */
  reportedAt: number | undefined;
  /** The newest minute with a connection. */
  last: { at: number; count: number } | undefined;
}

export async function readConnections(
  api: CloudWatch,
  { instances }: DatabaseView,
  from: number,
  now: number,
): Promise<Connections> {
  const queries = instances.map(({ name }, index) => {
    const metric = { namespace: "AWS/RDS", name: "DatabaseConnections", dimensions: { DBInstanceIdentifier: name } };
    return metricQuery(`connections${index}`, { ...metric, statistic: "Maximum" }, 60);
  });
  const results = queries.length > 0 ? await completeResults(api, queries, from, now) : [];
  const points = results
    .flatMap(({ Id, Timestamps = [], Values = [] }) =>
      Timestamps.map((time, index) => ({ Id, at: time.getTime(), count: Values[index] ?? 0 })),
    )
    .sort((one, other) => other.at - one.at);
  const newest = queries.map(({ Id }) => points.find((point) => point.Id === Id)?.at ?? 0);
  return {
    reportedAt: newest.length > 0 ? Math.min(...newest) || undefined : undefined,
    last: points.find(({ count }) => count > 0),
  };
}
