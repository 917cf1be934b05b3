import type { VNode } from "preact";
import type { ClaimSummary, FleetStatus, ServiceStatus } from "../../../shared/operate/status.ts";
import type { RangeName } from "../../console/protocol.ts";
import type { History } from "../../page/history.ts";
import { ClaimCharts } from "../chart/claim-charts.tsx";
import { type Columns, Table } from "../table.tsx";
import { Databases } from "./databases.tsx";
import { settings, useLive } from "./live.ts";
import { Groups, Heading, Loading, RangeToggle } from "./parts.tsx";
import { type Route, rangeOf } from "./route.ts";
import { Saved } from "./savings.tsx";
import { Notices, serviceColumns, troubleOf } from "./services.tsx";
import { Trail } from "./trail.tsx";

function Services({ summary, at }: { summary: ClaimSummary; at: string }): VNode {
  const columns: Columns<ServiceStatus> = [
    ...serviceColumns(at, true),
    ["Service", ({ cluster, service }) => <span>{`${cluster}/${service}`}</span>, "name muted"],
  ];
  return (
    <section class="card scrolls" aria-label="Services">
      <Table class="stacks services" rows={summary.spokes} columns={columns} />
    </section>
  );
}

function Charts({ claim, range }: { claim: string; range: RangeName }): VNode {
  const { answer: history, stale } = useLive<History | null>("history", { claim, range });
  if (!history) return <Loading />;
  return (
    <div aria-busy={stale}>
      <ClaimCharts key={range} history={history}>
        From {settings.simulated && "the simulated"} CloudWatch, two minutes behind. Capacity is the load balancer's
        count of healthy targets: not hosts, nor tasks that are starting or draining, which are billed too.
      </ClaimCharts>
    </div>
  );
}

export function Claim({ claim, route }: { claim: string; route: Route }): VNode {
  const { answer: status } = useLive<FleetStatus>("status", { claim });
  const summary = status?.claims[0];
  const range = rangeOf(route, "24h");
  const trouble = summary && troubleOf(summary);
  const mode = summary && (
    <>
      <span class="badge">{summary.deleting ? "Deleting" : summary.mode}</span> <Groups claim={summary} />
    </>
  );
  return (
    <>
      <Heading title={claim} beside={mode}>
        <RangeToggle route={route} range={range} />
      </Heading>
      {status ? <Notices status={status} /> : <Loading />}
      {status && !summary && (
        <p class="notice plain">There is no such claim now. Its trail, if it has one, is below.</p>
      )}
      {trouble && (
        <p class="notice bad">
          <b>Needs attention.</b> {trouble}
        </p>
      )}
      {summary && (
        <>
          <Services summary={summary} at={status.at} />
          {summary.databases?.[0] && <Databases databases={summary.databases} />}
          <Charts claim={claim} range={range} />
          <Saved route={route} claim={claim} range={range} />
        </>
      )}
      {status && <Trail title="Audit trail" route={route} range={range} claim={claim} />}
    </>
  );
}
