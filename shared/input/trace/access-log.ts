import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { type LogEntry, parseLogEntry } from "../../api/access-log.ts";
import { counted } from "../../api/format.ts";
import { isoTime, MINUTE, startOfMinute } from "../../api/time.ts";
import { problemsIn, quoted } from "../input-error.ts";
import { readRawText } from "../text-file.ts";
import { type Labels, namesFrom } from "./labels.ts";
import type { Findings, Table } from "./table.ts";
import { MAX_LOG_MEBIBYTES, type Point, rowsOf } from "./table.ts";

// A load balancer writes its connection and health check logs to the same folders.
const LOG_NAME = /^(?!conn_log|health_check_log).*\.(log|gz)$/;
/** Each file of the log covers this long. */
const LOG_INTERVAL_MS = 5 * MINUTE;

/** `region:account:targetgroup/name`. A group that is replaced keeps its name, but not its id. */
export function groupKey(arn: string): string {
  return arn
    .split(":")
    .slice(3)
    .join(":")
    .replace(/\/\w+$/, "");
}

export function* requestsIn(logs: Iterable<[file: string, text: string]>): Generator<LogEntry> {
  for (const [file, text] of logs) {
    for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
      const request = parseLogEntry(line.trim());
      if (request) yield request;
      else if (line.trim()) {
        const cause = `${quoted(line)} is not an entry of an Application Load Balancer's access log`;
        throw problemsIn(file, [{ line: index + 1, message: `${cause}. Remove it, or copy the log again.` }]);
      }
    }
  }
}

/**
 * Reads one file at a time, so that a folder may be larger than memory. Bytes that are not UTF-8 are let through,
 * since they can only be in what a client sent.
 */
export function* logsIn(folder: string, findings: Findings): Generator<[file: string, text: string]> {
  const paths = new Set(readdirSync(folder, { recursive: true, encoding: "utf8" }));
  // Unpacking can leave the packed file beside its copy.
  const logs = [...paths].filter((path) => LOG_NAME.test(basename(path)) && !paths.has(`${path}.gz`)).sort();
  if (logs.length === 0)
    throw findings.refusal(undefined, "this folder holds no access logs, named *.log.gz or *.log. Name a file in it.");
  findings.note(`Read ${counted(logs.length, "file")} named *.gz or *.log.`);
  for (const path of logs) yield [join(folder, path), readRawText(join(folder, path), MAX_LOG_MEBIBYTES)];
}

function labelsOf(group: string): Labels {
  const [region = "", account = "", , name = ""] = group.split(/[:/]/);
  return { name, account, region };
}

/** What a trace calls each of a log's target groups. */
export function seriesNames(groups: string[], findings: Findings): string[] {
  const labels = groups.map(labelsOf);
  return namesFrom(labels, labels[0]?.name ?? "", findings);
}

/** Counts each target group's requests by the minute in which they arrived. */
export function accessLogTable(logs: Iterable<[file: string, text: string]>, findings: Findings): Table {
  const groups = new Map<string, Map<number, number>>();
  let [first, last, unrouted, early] = [Number.POSITIVE_INFINITY, 0, 0, 0];
  for (const { groupArn, arrivedAt, loggedAt } of requestsIn(logs)) {
    const group = groupArn && groupKey(groupArn);
    [first, last] = [Math.min(first, loggedAt), Math.max(last, arrivedAt)];
    if (group === undefined) unrouted++;
    else {
      // The name is copied, because V8 keeps the whole file in memory for as long as a slice of it lives.
      if (!groups.has(group)) groups.set(structuredClone(group), new Map());
      const [minutes, minute] = [groups.get(group), startOfMinute(arrivedAt)];
      minutes?.set(minute, (minutes.get(minute) ?? 0) + 1);
    }
  }
  if (groups.size === 0)
    throw findings.refusal(undefined, "no request in the log reached a target group. Check that it is the right log.");

  const sorted = [...groups].sort(([one], [other]) => (one < other ? -1 : 1));
  const columns = seriesNames(
    sorted.map(([group]) => group),
    findings,
  ).map((name) => ({ name, query: "" }));
  const points: Point[] = [];
  sorted.forEach(([, minutes], column) => {
    for (const [minute, count] of minutes) {
      // A WebSocket is logged when it closes. The time since it opened is not in the log, and would pass for silence.
      if (minute < first - LOG_INTERVAL_MS) early += count;
      else points.push({ column, line: undefined, time: isoTime(minute), count: String(count) });
    }
  });
  if (unrouted > 0) findings.note(`Left out ${counted(unrouted, "request")} that reached no target group.`);
  if (early > 0) findings.note(`Left out ${counted(early, "request")} that arrived before the log begins.`);
  // Every entry shows that the log was being written, so the trace runs from the first to the last.
  const rows = rowsOf(points, columns, findings).map((row) => ({ ...row, counts: row.counts.map((n) => n || "0") }));
  for (const time of new Set([first, Math.max(first, last)].map((at) => isoTime(startOfMinute(at)))))
    if (!rows.some((row) => row.time === time)) rows.push({ line: undefined, time, counts: columns.map(() => "0") });
  return { columns, rows, source: "access-log", periodMs: MINUTE };
}
