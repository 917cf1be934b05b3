import type { VNode } from "preact";
import { counted, dollars, figure } from "../../../shared/api/format.ts";
import { costsSentence } from "../../../shared/operate/costs/costs.ts";
import type { SavingsReport } from "../../../shared/operate/savings/savings.ts";
import type { SavingsRow } from "../../../shared/operate/savings/totals.ts";
import type { RangeName } from "../../console/protocol.ts";
import { matcher } from "../../page/search.ts";
import { Search, Toggle } from "../controls.tsx";
import { Card, NetTile, Tile } from "../page.tsx";
import { type Columns, Table, usePaged } from "../table.tsx";
import { useLive } from "./live.ts";
import { Bar, ClaimLink, Heading, Loading, RangeToggle } from "./parts.tsx";
import { type Route, rangeOf } from "./route.ts";

/** Savings are refreshed this many times less often, since they change slowly and cost the most to read. */
const SAVINGS_SLOWER = 6;

const GROUPS = { claim: "byClaim", spoke: "bySpoke", namespace: "byNamespace" } as const;
const HOURS: Columns<SavingsRow> = [
  ["Name", ({ name }) => <ClaimLink claim={name} />, "name"],
  ["Hours asleep", ({ saved }) => figure(saved.asleepHours, 1), "number"],
  ["Task-hours", ({ saved }) => figure(saved.taskHours, 1), "number"],
];
const DATABASE_HOURS: Columns<SavingsRow> = [
  ["Database-hours", ({ saved }) => figure(saved.databaseHours, 1), "number"],
];
const DOLLARS: Columns<SavingsRow> = [
  ["Would save", ({ wouldSave }) => (wouldSave.sleeps > 0 ? dollars(wouldSave.dollars) : "–"), "number"],
  ["Saved", ({ saved }) => dollars(saved.dollars), "number"],
  ["ebb's cost", ({ ebbCost }) => dollars(ebbCost), "number"],
  ["Net", ({ net }) => dollars(net), "number"],
];

function Tiles({ report, range, stale }: { report: SavingsReport; range: RangeName; stale: boolean }): VNode {
  const { saved, wouldSave, ebbCost, net, netIfEnforced } = report.total;
  return (
    <dl class="tiles" aria-busy={stale}>
      <NetTile
        label={`Net saving in ${range}${report.simulated ? ", simulated" : ""}`}
        net={net}
        saved={saved.dollars}
        cost={ebbCost}
      />
      <Tile label="Hours asleep" value={figure(saved.asleepHours, 1)} note={`in ${counted(saved.sleeps, "sleep")}`} />
      <Tile
        label="Task-hours saved"
        value={figure(saved.taskHours, 1)}
        note={saved.instanceHours > 0 ? `${figure(saved.instanceHours, 1)} instance-hours` : "against never sleeping"}
      />
      {saved.databaseHours > 0 && (
        <Tile label="Database-hours saved" value={figure(saved.databaseHours, 1)} note="storage is still billed" />
      )}
      {wouldSave.sleeps > 0 && (
        <Tile
          label="Observe mode would save"
          value={dollars(wouldSave.dollars)}
          note={`${dollars(netIfEnforced)} net in all, if enforced`}
        />
      )}
    </dl>
  );
}

function Breakdown({ report, route }: { report: SavingsReport; route: Route }): VNode {
  const by = Object.hasOwn(GROUPS, route.get("by")) ? (route.get("by") as keyof typeof GROUPS) : "claim";
  const matches = matcher(route.get("search"));
  const rows = report[GROUPS[by]].filter(({ name }) => matches(name)).sort((one, other) => other.net - one.net);
  const { shown, more } = usePaged(rows, 50);
  const best = Math.max(rows[0]?.net ?? 0, Number.MIN_VALUE);
  const share: Columns<SavingsRow> = [["Against the largest", ({ net }) => <Bar share={net / best} />, "share"]];
  const columns = [...HOURS, ...(report.total.saved.databaseHours > 0 ? DATABASE_HOURS : []), ...DOLLARS, ...share];
  const groups = Object.keys(GROUPS).map((group): [string, string] => [group, `By ${group}`]);
  const controls = (
    <div class="row">
      <Search label="Filter by name" value={route.get("search")} onChange={(to) => route.set("search", to)} />
      <Toggle label="Group" value={by} choices={groups} onChange={(to) => route.set("by", to)} />
    </div>
  );
  return (
    <Card title="Largest first" aside={controls}>
      <Table rows={shown} keys={shown.map(({ name }) => name)} columns={columns} />
      {rows.length === 0 && <p class="empty">Nothing matches.</p>}
      {more}
      <p class="card-foot">
        {costsSentence(report.total.costs)} These are the figures of <code>ebb savings</code>: estimated from the audit
        trail and a price table, not taken from your bill. Reserved Instances and Savings Plans can make the saving
        smaller.
      </p>
    </Card>
  );
}

/** The headline figures of one claim. Without a claim, those of the fleet, with their breakdown. */
export function Saved({ route, range, claim }: { route: Route; range: RangeName; claim?: string }): VNode | null {
  const { answer: report, stale } = useLive<SavingsReport>("savings", { claim, range }, SAVINGS_SLOWER);
  if (!report) return claim ? null : <Loading />;
  return (
    <>
      <Tiles report={report} range={range} stale={stale} />
      <div class="notice" hidden={report.warnings.length === 0}>
        {report.warnings.map((warning) => (
          <p key={warning}>{warning}</p>
        ))}
      </div>
      {!claim && (
        <div aria-busy={stale}>
          <Breakdown report={report} route={route} />
        </div>
      )}
    </>
  );
}

export function Savings({ route }: { route: Route }): VNode {
  const range = rangeOf(route, "7d");
  return (
    <>
      <Heading title="Savings">
        <RangeToggle route={route} range={range} />
      </Heading>
      <Saved route={route} range={range} />
    </>
  );
}
