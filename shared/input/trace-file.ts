import { statSync } from "node:fs";
import { SIGN_OF_ACCESS_LOG } from "../api/access-log.ts";
import { printable, problemsIn, quoted } from "./input-error.ts";
import { cleanText, readRawText, tooLarge } from "./text-file.ts";
import { accessLogTable, logsIn } from "./trace/access-log.ts";
import { metricDataTable, statisticsTable } from "./trace/cloudwatch.ts";
import { csvTable } from "./trace/csv-table.ts";
import { datadogTable } from "./trace/datadog.ts";
import { gridOf } from "./trace/grid.ts";
import { JsonFile } from "./trace/json-file.ts";
import { prometheusTable } from "./trace/prometheus.ts";
import { type Counts, readCounts } from "./trace/series.ts";
import type { TraceOptions } from "./trace/table.ts";
import { Findings, listed, MAX_LOG_MEBIBYTES, MAX_MEBIBYTES, nameKey, type Table } from "./trace/table.ts";
import { readTimes } from "./trace/times.ts";

export interface Trace extends Counts {
  /** Assumptions that the user should be told. */
  notes: string[];
}

const SIGN_OF_JSON = /^\s*(\{\s*["}]|\[\s*[[{])|"(MetricDataResults|Datapoints|resultType|pointlist)"\s*:/;
const SIGN_OF_OTHER_OUTPUT =
  /^((METRICDATARESULTS|DATAPOINTS)\t|[- ]*(MetricDataResults|Datapoints):|\| +GetMetric(Data|Statistics) +\|)/m;
const JSON_READERS: [sign: RegExp, read: (file: JsonFile) => Table][] = [
  [/"(MetricDataResults|Timestamps)"/, metricDataTable],
  [/"(Datapoints|Timestamp)"/, statisticsTable],
  [/"(pointlist|res_type)"/, datadogTable],
  [/"(resultType|errorType)"|^\s*\[\s*\{\s*"metric"/, prometheusTable],
];

function isFolder(file: string): boolean {
  try {
    return statSync(file).isDirectory();
  } catch {
    return false; // Reading it names the cause.
  }
}

/** The files of an access log, for whoever wants more of it than counts. Undefined if this is something else. */
export function accessLogsAt(file: string): Iterable<[file: string, text: string]> | undefined {
  if (isFolder(file)) return logsIn(file, new Findings(file));
  const raw = readRawText(file, MAX_LOG_MEBIBYTES);
  return SIGN_OF_ACCESS_LOG.test(raw) ? [[file, raw]] : undefined;
}

function tableIn(file: string, findings: Findings): Table {
  if (isFolder(file)) return accessLogTable(logsIn(file, findings), findings);
  const raw = readRawText(file, MAX_LOG_MEBIBYTES);
  if (SIGN_OF_ACCESS_LOG.test(raw)) return accessLogTable([[file, raw]], findings);
  if (raw.length > MAX_MEBIBYTES * 2 ** 20) throw findings.refusal(undefined, tooLarge(MAX_MEBIBYTES));
  const text = cleanText(file, raw);
  if (text.trim() === "")
    throw findings.refusal(1, "the file is empty. Give it a timestamp column and a column of counts.");
  if (SIGN_OF_OTHER_OUTPUT.test(text.slice(0, 1000)))
    throw findings.refusal(1, "this is the AWS CLI's text, table or YAML output. Run it again with --output json.");
  if (!SIGN_OF_JSON.test(text)) return csvTable(text, findings);
  const json = new JsonFile(text, findings);
  const [, read] = JSON_READERS.find(([sign]) => sign.test(text)) ?? [];
  if (read) return read(json);
  throw findings.refusal(
    1,
    "this JSON is no reply from CloudWatch, Prometheus or Datadog's /api/v1/query. Export the counts as CSV.",
  );
}

/** Keeps the columns that --trace-series names, under the names that it gives them. */
function chosen(table: Table, choices: string[], findings: Findings): Table {
  const named = (name: string): number[] =>
    table.columns.flatMap((column, index) => (nameKey(column.name) === nameKey(name) ? index : []));
  const kept = [...new Set(choices)].flatMap((choice) => {
    const [, newName, name = choice] = (named(choice).length === 0 && /^([^=]+)=(.*)/.exec(choice)) || [];
    if (named(name).length > 0) return named(name).map((index) => ({ index, name: newName ?? name }));
    const present = listed([...new Set(table.columns.map((column) => column.name))]);
    throw findings.refusal(undefined, `there is no series ${quoted(name)}. Give --trace-series one of ${present}.`);
  });
  return {
    ...table,
    columns: kept.map(({ index, name }) => ({ name, query: table.columns[index]?.query ?? "" })),
    rows: table.rows.map((row) => ({ ...row, counts: kept.map(({ index }) => row.counts[index] ?? "") })),
  };
}

/** Reads a CSV file, a reply from CloudWatch, Prometheus or Datadog, or a file or folder of access logs. Throws InputError. */
export function loadTrace(file: string, options: TraceOptions = {}): Trace {
  const findings = new Findings(file);
  const whole = tableIn(file, findings);
  const table = options.traceSeries ? chosen(whole, options.traceSeries, findings) : whole;
  const grid = gridOf(table, readTimes(table.rows, findings), options.tracePeriod, findings);
  return { ...readCounts(table, grid, options, findings), notes: findings.notes.map(printable) };
}

/** The counts for each spoke, from the column of its name. A single column serves a single spoke. Throws InputError. */
export function seriesFor(trace: Trace, spokes: string[], file: string): Map<string, number[]> {
  const byName = new Map([...trace.series].map(([name, counts]) => [nameKey(name), counts]));
  const [only] = trace.series.size === 1 && spokes.length === 1 ? trace.series.values() : [];
  const found = new Map<string, number[]>();
  for (const spoke of spokes) {
    const counts = only ?? byName.get(nameKey(spoke));
    if (counts) found.set(spoke, counts);
  }
  const missing = spokes.filter((spoke) => !found.has(spoke));
  if (missing.length === 0) return found;
  const cause = `there is no column for ${listed(missing)}; the file has ${listed([...trace.series.keys()])}`;
  const fix = "Name a column after each of the claim's spokes, or choose each with --trace-series SPOKE=NAME.";
  throw problemsIn(file, [{ message: `${cause}. ${fix}` }]);
}
