import { claimId } from "../../api/claim.ts";
import { sum } from "../../api/collections.ts";
import { type Config, findSpoke } from "../../api/config.ts";
import { milliseconds } from "../../api/duration.ts";
import type { ClaimRecord, ServiceState } from "../../api/state.ts";
import { DAY, HOUR, MINUTE } from "../../api/time.ts";
import { describeScaling } from "../../aws/scaling.ts";
import { readServiceHistory, type ServiceHistory } from "../../aws/service-history.ts";
import { describeServices } from "../../aws/services.ts";
import { expectedWakeMs } from "../../cycle/phases.ts";
import { directSources, wakerSources } from "../../demand/requests/alarms.ts";
import { addCosts, type Costs } from "../costs/costs.ts";
import { describePricedTask } from "../costs/priced-task.ts";
import type { Installation, PersonApis } from "../installation.ts";
import { type Prices, spillPrice, taskHourPrice } from "../prices.ts";
import { hoursWithin, type PastSleep, type Span } from "../sleeps.ts";
import { type Fronted, withoutWaker } from "../waker-share.ts";
import type { Entry } from "./totals.ts";

export interface RequestCostQuery {
  installation: Installation;
  config: Config;
  prices: Prices;
  range: Span;
}

/** A service in one of its claim's spokes, step by step. */
interface Reading extends ServiceHistory {
  state: ServiceState;
  apis: PersonApis;
}

// The waker takes requests from before the tasks are told to stop.
const DIVERTING_MS = 15 * MINUTE;

/** CloudWatch keeps five-minute points for 63 days, and hourly ones after that. */
export function stepFor(ageMs: number): number {
  return ageMs <= DAY ? MINUTE : ageMs <= 62 * DAY ? 5 * MINUTE : HOUR;
}

/** The waker goes in front before the tasks are told to stop, and stays until the wake has ended. */
function frontedIn(sleeps: readonly PastSleep[], state: ServiceState, settleMs: number): Fronted[] {
  return sleeps
    .filter(({ observed, spoke }) => !observed && spoke === state.name)
    .map(({ drainedAt, to }) => {
      const alone = { from: drainedAt, to: to + expectedWakeMs(state) };
      return { from: drainedAt - settleMs, to: alone.to, alone };
    });
}

/** Gives the price an hour of the extra tasks that a cover runs for a rate of spilled requests a minute. */
async function coverPrice(
  { state, apis, direct, tasks }: Reading,
  prices: Prices,
): Promise<(step: number, spilled: number, dryRun: boolean) => number> {
  const view = (await describeServices(apis.ecs, state.cluster, [state.service])).get(state.service);
  const scaling = await describeScaling(apis.appScaling, state);
  if (!view || !scaling) return () => 0;
  const price = taskHourPrice(prices, await describePricedTask(apis, state, view, scaling.min + 1), state.name);
  const goal = state.discovery?.scalingGoal;
  return (step, spilled, dryRun) => {
    const [requests = 0, ran = 0] = [direct[step], tasks[step]];
    // Without a target in requests, the tasks that ran are taken to have been in proportion to them.
    const perTask = goal?.metric === "requests" ? goal.perTask : ran > scaling.min ? requests / ran : 0;
    const needed = (rate: number): number => Math.max(scaling.min, perTask && Math.ceil(rate / perTask));
    const own = dryRun ? requests : requests - spilled;
    return price * (needed(own + spilled) - needed(own));
  };
}

/**
 * What a claim's requests cost while its spokes slept: in data transfer, and in the tasks that their covers added. In Observe
 * mode it is what the requests that came during a dry run would have cost.
 */
export async function requestCost(
  record: ClaimRecord,
  sleeps: readonly PastSleep[],
  { installation, config, prices, range }: RequestCostQuery,
): Promise<Entry[]> {
  const first = Math.max(range.from, Math.min(...sleeps.map(({ drainedAt }) => drainedAt)) - DIVERTING_MS);
  const stepMs = stepFor(installation.clock.now() - first);
  const from = Math.floor(first / stepMs) * stepMs;
  const steps = Math.ceil((range.to - from) / stepMs);
  const spanOf = (step: number): Span => ({ from: from + step * stepMs, to: from + (step + 1) * stepMs });

  const spillTo = (name: string): string[] => record.claim.spec.spokes.find((it) => it.name === name)?.spillTo ?? [];
  // A request that is held costs nothing more.
  const slept = new Set(sleeps.map(({ spoke }) => spoke).filter((spoke) => spillTo(spoke).length > 0));
  const covering = new Set([...slept].flatMap(spillTo));
  const readings = new Map<string, Reading>();
  for (const state of record.spokes.filter(({ name }) => slept.has(name) || covering.has(name))) {
    const [spoke, { discovery }] = [findSpoke(config, state.name), state];
    if (!spoke || !discovery?.bindings.length) continue;
    const apis = installation.access(spoke, "auditor");
    const query = { from, steps, stepMs, direct: directSources(discovery), viaWaker: wakerSources(discovery) };
    const counted = await readServiceHistory(apis.cloudWatch, query);
    const fronted = frontedIn(sleeps, state, milliseconds(spoke.settle));
    readings.set(state.name, { state, apis, ...withoutWaker(counted, query, fronted) });
  }
  const coverPrices = new Map<string, Awaited<ReturnType<typeof coverPrice>>>();
  for (const [name, reading] of readings)
    if (covering.has(name)) coverPrices.set(name, await coverPrice(reading, prices));

  const dryRunShares = (spoke: string): number[] => {
    const share = new Array<number>(steps).fill(0);
    for (const sleep of sleeps.filter((each) => each.observed && each.spoke === spoke)) {
      const start = Math.max(0, Math.floor((sleep.from - from) / stepMs));
      for (let step = start; step < steps && spanOf(step).from < sleep.to; step++)
        share[step] = (share[step] ?? 0) + (hoursWithin(sleep, spanOf(step)) * HOUR) / stepMs;
    }
    return share;
  };
  const coverAt = (spoke: string, step: number): string | undefined =>
    spillTo(spoke).find((name) => readings.get(name)?.tasks[step]);

  /** `rates` are each spoke's requests a minute through the waker. Spokes that spill to one cover share its extra tasks. */
  const costsFor = (rates: Map<string, number[]>, dryRun: boolean): [spoke: string, costs: Costs][] =>
    [...rates].map(([spoke, own]) => {
      const parts = own.flatMap((rate, step): Partial<Costs>[] => {
        if (rate === 0) return [];
        const [hours, cover] = [hoursWithin(spanOf(step), range), coverAt(spoke, step)];
        if (!cover) return [];
        const requests = (spillPrice(prices, rate) * hours * HOUR) / MINUTE;
        const toCover = [...rates].filter(([other]) => coverAt(other, step) === cover);
        const all = sum(toCover, ([, other]) => other[step] ?? 0);
        const added = coverPrices.get(cover)?.(step, all, dryRun) ?? 0;
        return [{ requests, coverTasks: (added * hours * rate) / all }];
      });
      return [spoke, addCosts(parts)];
    });

  const sleepers = [...readings].filter(([name]) => slept.has(name));
  const real = new Map(sleepers.map(([name, { viaWaker }]) => [name, viaWaker]));
  const inDryRuns = new Map(
    sleepers.map(([name, { direct }]) => [name, dryRunShares(name).map((share, step) => share * (direct[step] ?? 0))]),
  );
  const claim = claimId(record.claim);
  return [
    ...costsFor(real, false).map(([spoke, costs]) => ({ claim, spoke, costs })),
    ...costsFor(inDryRuns, true).map(([spoke, costsIfEnforced]) => ({ claim, spoke, costsIfEnforced })),
  ];
}
