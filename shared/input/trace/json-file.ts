import type * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { lineAt } from "../text-file.ts";
import { type Column, type Findings, type Row, rowsOf } from "./table.ts";

const SAVE_AGAIN = "Save the whole reply to one request: get-metric-data, get-metric-statistics or a query over time.";

/** JSON.parse gives a position, or ten characters on either side of the fault, or says that the text ended. */
function faultOffset(text: string, message: string): number {
  const [, position] = /position (\d+)/.exec(message) ?? [];
  const [, cut, excerpt] = /, (\.{3})?"(.*)"(?:\.{3})? is not valid JSON$/s.exec(message) ?? [];
  if (excerpt !== undefined) return cut ? text.indexOf(excerpt) + 10 : 0;
  return position === undefined ? text.trimEnd().length : Number(position);
}

/** The line on which each timestamp first stands. JSON.parse keeps no positions. */
function timestampLines(text: string): Map<string, number> {
  const lines = new Map<string, number>();
  let line = 1;
  for (const [match, time] of text.matchAll(/\n|"(\d{4}-[^"\n]{0,59})"/g)) {
    if (match === "\n") line++;
    else if (time && !lines.has(time)) lines.set(time, line);
  }
  return lines;
}

function cellText(value: unknown): string {
  return typeof value === "object" && value !== null ? "{…}" : String(value);
}

/** An API's reply. It keeps the text, so that a refusal can name a line. */
export class JsonFile {
  readonly #text: string;
  readonly findings: Findings;
  readonly #value: unknown;

  constructor(text: string, findings: Findings) {
    this.#text = text;
    this.findings = findings;
    try {
      this.#value = JSON.parse(text);
    } catch (error) {
      const line = lineAt(text, faultOffset(text, (error as SyntaxError).message));
      throw findings.refusal(line, `this is not valid JSON. ${SAVE_AGAIN}`);
    }
  }

  /** The AWS CLI's `--query` and promtool print a bare list, which `around` wraps in a reply again. */
  read<Reply>(schema: z.ZodType<Reply>, around: (list: unknown[]) => unknown): Reply {
    const reply = schema.safeParse(Array.isArray(this.#value) ? around(this.#value) : this.#value);
    if (reply.success) return reply.data;
    const field = toDotPath(reply.error.issues[0]?.path ?? []) || "the reply";
    throw this.findings.refusal(1, `${field} is missing or is not as the API writes it. ${SAVE_AGAIN}`);
  }

  /** Lines up each column's points, which are checked later, as a CSV file's cells are. */
  rows(columns: Column[], series: [time: unknown, count: unknown][][]): Row[] {
    const lines = timestampLines(this.#text);
    const points = series.flatMap((pairs, column) =>
      pairs.map(([time, count]) => ({
        column,
        line: lines.get(cellText(time)),
        time: cellText(time),
        count: cellText(count),
      })),
    );
    return rowsOf(points, columns, this.findings);
  }

  /** The refusal is placed on the first line that has the word. */
  refusal(word: string, message: string): Error {
    const offset = this.#text.indexOf(JSON.stringify(word));
    return this.findings.refusal(offset < 0 ? undefined : lineAt(this.#text, offset), message);
  }
}
