import type { VNode } from "preact";
import type { DatabaseStatus } from "../../../shared/operate/databases.ts";
import { moment } from "../format.ts";
import { type Columns, Table } from "../table.tsx";

function whyCell({ message, next }: DatabaseStatus): VNode {
  return (
    <>
      {message}{" "}
      <span class="muted">
        It {next?.what}
        {next?.at && ` at ${moment(Date.parse(next.at))} UTC`}.
      </span>
    </>
  );
}

const COLUMNS: Columns<DatabaseStatus> = [
  ["Database", ({ name }) => name, "tight"],
  ["Spoke", ({ spoke }) => spoke, "tight"],
  ["State", ({ phase }) => (phase === "StoppedByOwner" ? "Stopped by its owner" : phase), "tight"],
  ["Why", whyCell, "prose"],
];

export function Databases({ databases }: { databases: DatabaseStatus[] }): VNode {
  return (
    <section class="card scrolls" aria-label="Databases">
      <Table class="stacks" rows={databases} columns={COLUMNS} />
    </section>
  );
}
