import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { counted } from "../../../shared/api/format.ts";
import type { History, SleepSpan } from "../../page/history.ts";
import { duration, moment } from "../format.ts";
import { Card } from "../page.tsx";
import { type Columns, Table, usePaged } from "../table.tsx";
import { SpokeChart, sleepWords } from "./spoke-chart.tsx";
import type { Range } from "./view.ts";

const FEWEST_STEPS = 6;

function hasSeries({ spokes }: History): boolean {
  return spokes.some(({ watchedBy }) => !watchedBy);
}

function Legend({ history }: { history: History }): VNode {
  const sleeps = history.spokes.flatMap((spoke) => spoke.sleeps);
  const marks: [string, string, boolean][] = [
    ["direct", "Requests to tasks", hasSeries(history)],
    ["via-waker", "Requests to the waker", hasSeries(history)],
    ["tasks", "Healthy tasks", hasSeries(history)],
    ["baseline", "Without ebb", history.spokes.some((spoke) => spoke.baselineTasks)],
    ["asleep", "Asleep", sleeps.some((sleep) => !sleep.dryRun && !sleep.cover)],
    ["spilling", "Asleep and spilling", sleeps.some((sleep) => sleep.cover)],
    ["dry-run", "Would be asleep", sleeps.some((sleep) => sleep.dryRun)],
    ["wake", "Wake", sleeps.some((sleep) => sleep.wake)],
  ];
  return (
    <ul class="legend" aria-label="Legend">
      {marks
        .filter(([, , used]) => used)
        .map(([mark, meaning]) => (
          <li key={mark}>
            <span class={`mark ${mark}`} />
            {meaning}
          </li>
        ))}
    </ul>
  );
}

function whyCell(sleep: SleepSpan): VNode {
  return (
    <>
      {sleepWords(sleep)}. {sleep.why} <span class="muted">{sleep.wake?.message}</span>
    </>
  );
}

/** What the charts mark, in words. */
function Sleeps({ history, range }: { history: History; range: Range }): VNode | null {
  const sleeps = history.spokes
    .flatMap(({ spoke, sleeps: spans }) => spans.map((span) => ({ ...span, spoke })))
    .filter(({ from, to }) => from < range.to && (to ?? history.to) > range.from)
    .sort((one, other) => one.from - other.from);
  const { shown, more } = usePaged(sleeps, 100);
  if (sleeps.length === 0) return null;
  const columns: Columns<(typeof sleeps)[number]> = [
    ["From (UTC)", ({ why, from }) => `${why ? "" : "Before "}${moment(from)}`, "tight"],
    ["Spoke", ({ spoke }) => spoke, "tight"],
    ["For", ({ from, to = history.to }) => duration(to - from), "tight"],
    ["Why it slept, and why it woke", whyCell, "prose"],
  ];
  return (
    <details class="sleeps">
      <summary>List the {counted(sleeps.length, "sleep")} on view</summary>
      <Table class="stacks" rows={shown} columns={columns} />
      {more}
    </details>
  );
}

interface ClaimChartsProps {
  history: History;
  /** Says where the figures come from. */
  children: ComponentChildren;
}

/** Traffic against capacity, one chart for each spoke, zoomed together. */
export function ClaimCharts({ history, children }: ClaimChartsProps): VNode {
  const [zoom, setZoom] = useState<Range | undefined>(undefined);
  const usable = (range: Range): boolean =>
    Math.min(range.to, history.to) - Math.max(range.from, history.from) >= FEWEST_STEPS * history.stepMs;
  const onZoom = (range: Range | undefined): void => {
    if (!range || (range.from <= history.from && range.to >= history.to)) setZoom(undefined);
    else if (usable(range)) setZoom(range);
  };
  const range = zoom && usable(zoom) ? zoom : history;
  const aside = (
    <button type="button" aria-disabled={range !== zoom} onClick={() => setZoom(undefined)}>
      {range === zoom ? "Zoom out" : "Drag to zoom"}
    </button>
  );
  return (
    <Card title={hasSeries(history) ? "Traffic and capacity" : "When it slept"} aside={aside}>
      <div class="card-body">
        <Legend history={history} />
      </div>
      {history.spokes.map((spoke) => (
        <SpokeChart key={spoke.spoke} history={history} spoke={spoke} range={range} onZoom={onZoom} />
      ))}
      <Sleeps history={history} range={range} />
      <p class="card-foot">
        {hasSeries(history) ? (
          <>
            {children} Each point is a mean over {duration(history.stepMs)}, and times are in UTC.
          </>
        ) : (
          "From the audit trail. Times are in UTC."
        )}{" "}
        By keyboard, use <kbd>←</kbd> <kbd>→</kbd> <kbd>+</kbd> <kbd>-</kbd> <kbd>Esc</kbd> on a chart.
      </p>
    </Card>
  );
}
