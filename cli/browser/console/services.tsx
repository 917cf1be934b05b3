import type { VNode } from "preact";
import type { Phase } from "../../../shared/api/state.ts";
import type { ClaimSummary, FleetStatus, OverrideStatus, ServiceStatus } from "../../../shared/operate/status.ts";
import { duration, moment } from "../format.ts";
import type { Columns } from "../table.tsx";

/** Each state has a shape as well as a colour. */
const SHAPES = {
  awake: "M6 1a5 5 0 1 0 0 10A5 5 0 0 0 6 1z",
  asleep: "M5 1a5 5 0 1 0 6 6A4.2 4.2 0 0 1 5 1z",
  falling: "M1 2h10L6 11z",
  waking: "M1 10h10L6 1z",
  paused: "M2 1h3v10H2zM7 1h3v10H7z",
};

/** How the console counts and draws each phase. */
export const PHASES: Record<Phase, { group: "awake" | "asleep" | "changing"; shape: keyof typeof SHAPES }> = {
  Awake: { group: "awake", shape: "awake" },
  Diverting: { group: "changing", shape: "falling" },
  Draining: { group: "changing", shape: "falling" },
  Asleep: { group: "asleep", shape: "asleep" },
  Waking: { group: "changing", shape: "waking" },
};

export function stateOf({ phase, wouldSleep, override, reason }: ServiceStatus): [keyof typeof SHAPES, string] {
  const { group, shape } = PHASES[phase];
  if (group === "awake" && (override?.action === "Pause" || reason === "Paused")) return ["paused", "Awake, paused"];
  return [shape, wouldSleep ? "Awake, would sleep" : phase];
}

function stateCell(service: ServiceStatus): VNode {
  const [shape, words] = stateOf(service);
  return (
    <span class={`state ${shape}`}>
      <svg viewBox="0 0 12 12" aria-hidden="true">
        <path d={SHAPES[shape]} />
      </svg>
      {words}
    </span>
  );
}

/** Why the claim needs attention, if it does. */
export function troubleOf({ conditions, staleSince }: ClaimSummary): string | undefined {
  if (staleSince) return `ebb has not looked at this claim since ${moment(Date.parse(staleSince))} UTC.`;
  return conditions.find(({ type, status }) => type === "Ready" && status !== "True")?.message;
}

function whyCell({ message, cover, next, warnings = [] }: ServiceStatus, full: boolean): VNode {
  return (
    <>
      {message} {cover && !message.includes(cover) && `Requests spill to ${cover}. `}
      {full && (
        <span class="muted">
          It {next.what}
          {next.at && ` at ${moment(Date.parse(next.at))} UTC`}.
        </span>
      )}
      {full && warnings.map((warning) => <p key={warning}>Warning: {warning}</p>)}
    </>
  );
}

/** The columns that every table of services has. `full` adds what comes next, and any warnings. */
export function serviceColumns(at: string, full = false): Columns<ServiceStatus> {
  const age = (since: number): VNode => (
    <span title={`Since ${moment(since, true)} UTC`}>{duration(Date.parse(at) - since)}</span>
  );
  return [
    ["Spoke", ({ name }) => name, "tight"],
    ["State", stateCell, "tight"],
    ["For", ({ since }) => age(Date.parse(since)), "number muted"],
    ["Why", (service) => whyCell(service, full), "prose"],
  ];
}

function overrideWords({ action, claim, spoke, by, reason, until }: OverrideStatus): VNode {
  return (
    <>
      <b>
        {action === "Pause" ? "Paused" : "Held awake"}: {claim ?? "everything"}
        {spoke && ` in ${spoke}`}
      </b>
      , by {by}, until {until ? `${moment(Date.parse(until))} UTC` : "it is resumed"}. {reason}
    </>
  );
}

const MOST_NOTICES = 3;

/** Overrides, a stop on sleeping, and records that cannot be read. */
export function Notices({ status }: { status: FleetStatus }): VNode {
  const { sleepingStopped, sets, overrides, unreadable } = status;
  const lines = [
    ...(sleepingStopped ? [<>No service is starting to sleep. {sleepingStopped.message}</>] : []),
    ...sets.flatMap(({ set, conditions = [] }) =>
      conditions
        .filter((each) => each.status === "False")
        .map(({ message }) => `The set ${set} is not ready. ${message}`),
    ),
    ...overrides.map(overrideWords),
    ...Object.entries(unreadable).map(([subject, cause]) => `${subject} cannot be read. ${cause}`),
  ].map((line, index) => <p key={index}>{line}</p>);
  return (
    <div class="notice" hidden={lines.length === 0}>
      {lines.slice(0, MOST_NOTICES)}
      {lines.length > MOST_NOTICES && (
        <details>
          <summary>{lines.length - MOST_NOTICES} more</summary>
          {lines.slice(MOST_NOTICES)}
        </details>
      )}
    </div>
  );
}
