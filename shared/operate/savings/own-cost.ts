import { claimId, type Mode } from "../../api/claim.ts";
import { groupedBy, sum } from "../../api/collections.ts";
import type { ClaimRecord } from "../../api/state.ts";
import { HOUR } from "../../api/time.ts";
import { type Charge, pathsOf, type Setup, standingCharges, wakerCharge } from "../costs/charges.ts";
import { MONTH_MS } from "../prices.ts";
import { hoursWithin, type Span } from "../sleeps.ts";
import type { Entry } from "./totals.ts";

interface ClaimedService extends Span {
  claim: string;
  spoke: string;
  spillTo: string[];
  mode: Mode;
}

/** Splits a charge that is paid throughout `whole` among the services, in proportion to the hours that each was claimed. */
function shares(services: readonly ClaimedService[], whole: Span, range: Span, charge: Omit<Charge, "id">): Entry[] {
  const allHours = sum(services, (service) => hoursWithin(service, range));
  const dollars = (charge.month * hoursWithin(whole, range) * HOUR) / MONTH_MS;
  return services.map(({ claim, spoke, ...span }) => ({
    claim,
    spoke,
    costs: { [charge.kind]: (dollars * hoursWithin(span, range)) / allHours },
  }));
}

function envelope(spans: readonly Span[]): Span {
  return { from: Math.min(...spans.map(({ from }) => from)), to: Math.max(...spans.map(({ to }) => to)) };
}

/** The enforced claims of a spoke pay for its waker. Those in Observe mode would pay for the time that it did not run. */
function wakerCost(local: readonly ClaimedService[], runs: readonly Span[], range: Span, charge: Charge): Entry[] {
  const inMode = (wanted: Mode): ClaimedService[] => local.filter(({ mode }) => mode === wanted);
  const [enforced, observed] = [inMode("Enforce"), inMode("Observe")];
  const [claimed, watched] = [envelope(local), envelope(observed)];
  const ranWithin = ({ from, to }: Span): Span[] =>
    runs.map((run) => ({ from: Math.max(from, run.from), to: Math.min(to, run.to) }));
  const stoppedShare = 1 - sum(ranWithin(watched), (run) => hoursWithin(run, range)) / hoursWithin(watched, range);
  const unpaid = shares(observed, watched, range, { ...charge, month: charge.month * stoppedShare });
  return [
    ...ranWithin({ ...claimed, to: range.to }).flatMap((run) =>
      shares(enforced.length > 0 ? enforced : local, run, range, charge),
    ),
    ...unpaid.map(({ costs, ...entry }) => ({ ...entry, costsIfEnforced: costs })),
  ];
}

function uses({ spoke, spillTo }: ClaimedService, charge: Charge): boolean {
  return charge.kind === "spillPaths" ? spillTo.some((cover) => cover === charge.spoke) : spoke === charge.spoke;
}

/**
 * What ebb cost by the month, from the first claim's creation to the last one's deletion. Each charge is shared among the
 * services that use it, or among all if none does, so the parts add up.
 */
export function ownCost(
  claims: readonly ClaimRecord[],
  range: Span,
  setup: Setup,
  wakerRuns: ReadonlyMap<string, Span[]>,
): Entry[] {
  const services = claims
    .flatMap(({ claim, deleted, reportedAt }): ClaimedService[] => {
      const from = Date.parse(claim.metadata.creationTimestamp ?? "") || range.from;
      const span = { claim: claimId(claim), mode: claim.spec.mode, from, to: deleted ? reportedAt : range.to };
      return claim.spec.spokes.map(({ name, spillTo }) => ({ ...span, spoke: name, spillTo }));
    })
    .filter((service) => hoursWithin(service, range) > 0);
  const whole = envelope(services);
  // A path that ebb.yaml does not list has not been built.
  const paths = setup.config ? [] : claims.flatMap(({ claim }) => pathsOf(claim.spec));
  const spokes = services.map(({ spoke }) => spoke);
  const month = setup.prices.ebbMonth.service;
  return [
    ...services.flatMap((service) => shares([service], service, range, { kind: "services", month })),
    ...[...groupedBy(services, ({ spoke }) => spoke)].flatMap(([spoke, local]) =>
      wakerCost(local, wakerRuns.get(spoke) ?? [], range, wakerCharge(spoke, setup)),
    ),
    ...standingCharges(setup, spokes, paths).flatMap((charge) => {
      const users = services.filter((service) => uses(service, charge));
      return shares(users.length > 0 ? users : services, whole, range, charge);
    }),
  ];
}
