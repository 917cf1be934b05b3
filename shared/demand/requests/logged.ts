// Takes from RequestCount what the access logs show to be no demand. A request that they do not show still counts.

import { groupedBy } from "../../api/collections.ts";
import type { LoggedRequest, RequestHistory } from "../../api/observed.ts";
import { MINUTE, SECOND } from "../../api/time.ts";
import { LAG_MINUTES } from "./rates.ts";

// AWS states no delay for CloudWatch Logs, and writes to S3 every five minutes. An entry that takes longer counts as lost.
const LOG_LAG_MINUTES = 8;
// The metric and the log may put a request near a minute's edge in different minutes, and a monitor is never quite on time.
const EDGE_MS = 5 * SECOND;
const LEAST_CALLS = 3;
const MOST_JITTER = 0.1;

/** By the minute. */
export interface Sorted {
  /** Demand, and requests whose entries are overdue. */
  used: number[];
  /** Requests whose entries may still come. */
  unlogged: number[];
  /** The same, less the calls that were due from senders that keep to a timer. */
  awaited: number[];
}

/** Takes a request from the minute of each time. Those that a complete minute lacks are looked for across its edges. */
function subtracted({ start, counts }: RequestHistory, times: number[]): number[] {
  const left = [...counts];
  const minuteAt = (time: number): number => Math.floor((time - start) / MINUTE);
  const take = (time: number): boolean => {
    const count = left[minuteAt(time)];
    if (count) left[minuteAt(time)] = count - 1;
    return Boolean(count);
  };
  for (const time of times.filter((each) => !take(each))) {
    const isComplete = minuteAt(time) >= 0 && minuteAt(time) < counts.length - 1 - LAG_MINUTES;
    if (isComplete && !take(time - EDGE_MS)) take(time + EDGE_MS);
  }
  return left;
}

/** Whether complete minutes show that no request came within `slackMs` of that time. */
function wasSilent({ start, counts }: RequestHistory, time: number, slackMs: number): boolean {
  const [first = 0, last = 0] = [time - slackMs, time + slackMs].map((each) => Math.floor((each - start) / MINUTE));
  return first >= 0 && last < counts.length - 1 - LAG_MINUTES && counts.slice(first, last + 1).every((count) => !count);
}

/** The times of the calls since a sender's last logged one. Undefined unless it keeps to a timer. */
function callsDue(calls: LoggedRequest[], counted: RequestHistory, from: number, until: number): number[] | undefined {
  const times = calls.map(({ at }) => at).sort((one, other) => one - other);
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  const periodMs = (last - first) / (times.length - 1);
  const onTime = (time: number, index: number): boolean =>
    Math.abs(time - (times[index] ?? 0) - periodMs) <= MOST_JITTER * periodMs;
  // A sender that has only just begun may be a scanner's burst, which can end at any moment.
  const isSteady = times.length >= LEAST_CALLS && first < from && periodMs >= SECOND && times.slice(1).every(onTime);
  if (!isSteady) return undefined;
  const count = last + periodMs < from ? 0 : Math.floor((until - last) / periodMs);
  const due = Array.from({ length: count }, (_, index) => last + (index + 1) * periodMs);
  // One that has missed a call has stopped, and what came after was somebody else.
  const missed = due.findIndex((time) => wasSilent(counted, time, EDGE_MS + MOST_JITTER * periodMs));
  return missed < 0 ? due : due.slice(0, missed);
}

/**
 * Logs come later than metrics, so a monitor that calls every minute always has calls that are counted and not logged.
 * One that calls from several places may keep to a timer only in each of them.
 */
function allCallsDue(ignored: LoggedRequest[], counted: RequestHistory, from: number, until: number): number[] {
  const byClient = (calls: LoggedRequest[]): number[] =>
    [...groupedBy(calls, ({ client }) => client).values()].flatMap((own) => callsDue(own, counted, from, until) ?? []);
  const senders = [...groupedBy(ignored, ({ sender }) => sender).values()];
  return senders.flatMap((calls) => callsDue(calls, counted, from, until) ?? byClient(calls));
}

export function sortedByLogs(counted: RequestHistory, logged: LoggedRequest[], now: number): Sorted {
  const { start, counts } = counted;
  const demand = counts.map(() => 0);
  for (const { at } of logged.filter((each) => each.demand)) {
    const minute = Math.floor((at - start) / MINUTE);
    if (minute in demand) demand[minute] = (demand[minute] ?? 0) + 1;
  }
  const missing = subtracted(
    counted,
    logged.map(({ at }) => at),
  );
  const firstPending = counts.length - 1 - LOG_LAG_MINUTES;
  const unlogged = missing.map((count, minute) => (minute < firstPending ? 0 : count));
  const ignored = logged.filter((each) => !each.demand);
  return {
    used: demand.map((count, minute) => count + (minute < firstPending ? (missing[minute] ?? 0) : 0)),
    unlogged,
    awaited: subtracted({ start, counts: unlogged }, allCallsDue(ignored, counted, start + firstPending * MINUTE, now)),
  };
}
