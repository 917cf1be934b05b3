import type { VNode } from "preact";
import { counted, figure } from "../../../shared/api/format.ts";
import type { ClaimSummary, FleetStatus, ServiceStatus } from "../../../shared/operate/status.ts";
import { matcher } from "../../page/search.ts";
import { Choice, Search } from "../controls.tsx";
import { Card, Tile } from "../page.tsx";
import { Headings, TableRow, usePaged } from "../table.tsx";
import { useLive } from "./live.ts";
import { Bar, ClaimLink, Groups, Heading, Loading } from "./parts.tsx";
import type { Route } from "./route.ts";
import { Notices, PHASES, serviceColumns, stateOf, troubleOf } from "./services.tsx";

type Test = (service: ServiceStatus, claim: ClaimSummary) => boolean;

const isAwake = ({ phase }: ServiceStatus): boolean => PHASES[phase].group === "awake";
const isAsleep = ({ phase }: ServiceStatus): boolean => PHASES[phase].group === "asleep";
const isChanging = ({ phase }: ServiceStatus): boolean => PHASES[phase].group === "changing";

const STATES = new Map<string, [string, Test]>([
  ["", ["Any state", () => true]],
  ["awake", ["Awake", isAwake]],
  ["asleep", ["Asleep", isAsleep]],
  ["changing", ["Changing", isChanging]],
  ["attention", ["Needs attention", (_, claim) => troubleOf(claim) !== undefined]],
]);

const GROUPS = ["set", "environment"] as const;

function filtered(claims: readonly ClaimSummary[], route: Route): ClaimSummary[] {
  const matches = matcher(route.get("search"));
  const inState = STATES.get(route.get("state"))?.[1] ?? (() => true);
  const wanted: Test = (service, claim) => {
    const { name, cluster, reason, message } = service;
    const text = [
      claim.claim,
      claim.environment,
      claim.mode,
      name,
      cluster,
      service.service,
      stateOf(service)[1],
      reason,
      message,
    ];
    return (route.get("spoke") || name) === name && inState(service, claim) && matches(text.join(" "));
  };
  return claims
    .filter((claim) => GROUPS.every((kind) => [claim[kind], ""].includes(route.get(kind))))
    .map((claim) => ({ ...claim, spokes: claim.spokes.filter((service) => wanted(service, claim)) }))
    .filter(({ spokes }) => spokes.length > 0);
}

function Totals({ claims }: { claims: readonly ClaimSummary[] }): VNode {
  const services = claims.flatMap(({ spokes }) => spokes);
  const those = (test: (service: ServiceStatus) => unknown): string => figure(services.filter(test).length);
  const spilling = those((service) => isAsleep(service) && service.cover);
  return (
    <dl class="tiles">
      <Tile
        label="Services awake"
        value={those(isAwake)}
        note={`${those((each) => each.wouldSleep)} would sleep if enforced`}
      />
      <Tile label="Services asleep" value={those(isAsleep)} note={`${spilling} spilling to a warm spoke`} />
      <Tile label="Changing" value={those(isChanging)} note="falling asleep or waking" />
      <Tile
        label="Need attention"
        value={figure(claims.filter(troubleOf).length)}
        note={`of ${counted(claims.length, "claim")}`}
      />
    </dl>
  );
}

/** The share of each spoke's services that is asleep. Pressing a spoke shows only its services. */
function Spokes({ claims, route }: { claims: readonly ClaimSummary[]; route: Route }): VNode {
  const services = claims.flatMap(({ spokes }) => spokes);
  const names = [...new Set(services.map(({ name }) => name))].sort();
  return (
    <fieldset class="spokes" aria-label="Spokes">
      {names.map((name) => {
        const here = services.filter((service) => service.name === name);
        const asleep = here.filter(isAsleep).length;
        const chosen = route.get("spoke") === name;
        return (
          <button key={name} type="button" aria-pressed={chosen} onClick={() => route.set("spoke", chosen ? "" : name)}>
            <b>{name}</b>{" "}
            <span class="muted small">
              {figure(asleep)} of {figure(here.length)} asleep
            </span>
            <Bar share={asleep / here.length} />
          </button>
        );
      })}
    </fieldset>
  );
}

function ClaimRows({ claim, at }: { claim: ClaimSummary; at: string }): VNode {
  const trouble = troubleOf(claim);
  return (
    <tbody>
      <tr class="claim-row">
        <th class="name" scope="rowgroup" rowSpan={claim.spokes.length + 1}>
          <div>
            <ClaimLink claim={claim.claim} /> {claim.mode !== "Enforce" && <span class="badge">{claim.mode}</span>}{" "}
            {claim.deleting && <span class="badge">Deleting</span>} <Groups claim={claim} />{" "}
            {trouble && (
              <span class="badge attention" title={trouble}>
                Needs attention
              </span>
            )}
          </div>
        </th>
      </tr>
      {claim.spokes.map((service) => (
        <TableRow
          key={`${service.name} ${service.cluster} ${service.service}`}
          row={service}
          columns={serviceColumns(at)}
        />
      ))}
    </tbody>
  );
}

function Claims({ status, route }: { status: FleetStatus; route: Route }): VNode {
  const claims = filtered(status.claims, route);
  const { shown, more } = usePaged(claims, 50);
  const states = [...STATES].map(([value, [words]]): [string, string] => [value, words]);
  const controls = (
    <div class="row">
      <span class="muted small" role="status">
        {figure(claims.length)} of {figure(status.claims.length)}
      </span>
      {GROUPS.filter(route.get).map((kind) => (
        <button key={kind} type="button" title="Show all claims" onClick={() => route.set(kind, "")}>
          {kind} {route.get(kind)} ×
        </button>
      ))}
      <Search label="Filter claims" value={route.get("search")} onChange={(to) => route.set("search", to)} />
      <Choice label="State" value={route.get("state")} choices={states} onChange={(to) => route.set("state", to)} />
    </div>
  );
  return (
    <Card title={route.get("spoke") ? `Claims in ${route.get("spoke")}` : "Claims"} aside={controls}>
      <div class="scrolls">
        <table class="stacks fleet">
          <Headings columns={[["Claim", () => null], ...serviceColumns(status.at)]} />
          {shown.map((claim) => (
            <ClaimRows key={claim.claim} claim={claim} at={status.at} />
          ))}
        </table>
      </div>
      {claims.length === 0 && (
        <p class="empty">
          {status.claims.length === 0
            ? "There are no claims yet. ebb adopt writes them for your services."
            : "No claim matches."}
        </p>
      )}
      {more}
    </Card>
  );
}

export function Fleet({ route }: { route: Route }): VNode {
  const { answer: status } = useLive<FleetStatus>("status", {});
  return (
    <>
      <Heading title="Fleet" />
      {status ? (
        <>
          <Notices status={status} />
          <Totals claims={status.claims} />
          <Spokes claims={status.claims} route={route} />
          <Claims status={status} route={route} />
        </>
      ) : (
        <Loading />
      )}
    </>
  );
}
