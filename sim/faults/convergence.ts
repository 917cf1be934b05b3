import { isDeepStrictEqual } from "node:util";
import { ALARM_PREFIX, TAGS } from "../../shared/api/names.ts";
import { type ClaimRecord, type ServiceState, serviceKey } from "../../shared/api/state.ts";
import { HOUR, MINUTE } from "../../shared/api/time.ts";
import { isAwake } from "../../shared/cycle/phases.ts";
import { databasesOf } from "../databases.ts";
import { isRouted } from "../routing.ts";
import { hasStopRecord, isStoppedByEbb } from "../safety/databases.ts";
import { isDiverted, isServing, isWakerInFront, nameOf, restoreParameters, wakerGroups } from "../safety/facts.ts";
import { hasMessage } from "../safety/needs.ts";
import { isWrite } from "../safety/writes.ts";
import type { Workload } from "../workload.ts";
import { mayStayAwake } from "./awake-reasons.ts";
import type { Harness } from "./harness.ts";

const STILL_MS = 2 * MINUTE;
const CONVERGES_WITHIN_MS = 2 * HOUR;
const SERVES_WITHIN_MS = 20 * MINUTE;
const LEAVES_WITHIN_MS = 45 * MINUTE;

function notAtRest(harness: Harness, { claim, deleted }: ClaimRecord, state: ServiceState): string | undefined {
  const workload = harness.world.workloads.get(serviceKey(state));
  const { cycle, why } = state;
  if (!workload) return undefined;
  const where = `${serviceKey(state)} is ${cycle.phase} (${why.reason})`;
  if (cycle.phase === "Asleep") return workload.service.tasks.size > 0 ? `${where} with tasks running` : undefined;
  if (!isAwake(state)) return where;
  const named = claim.spec.spokes.some((spoke) => serviceKey(spoke) === serviceKey(state));
  const unclaimed = deleted || !named || claim.spec.mode !== "Enforce";
  return unclaimed || mayStayAwake(harness, claim, workload, why.reason) ? undefined : where;
}

function idleHosts(harness: Harness): string[] {
  const all = harness.workloadsAt({});
  const isResting = (workload: Workload): boolean => harness.checker.history(workload).stopped !== undefined;
  return all
    .filter(
      ({ provider }) => provider?.hosts.size && all.every((each) => each.provider !== provider || isResting(each)),
    )
    .map((workload) => `${nameOf(workload)} is asleep with hosts running`);
}

function unsettled(harness: Harness): string[] {
  const records = [...harness.commits.records.values()];
  return [
    ...harness.cluster.unheard().map(({ claim }) => `the claim ${claim.metadata.name} is not stored as it is`),
    ...harness.cluster.misclaimed(),
    ...records.flatMap((record) => record.spokes.flatMap((state) => notAtRest(harness, record, state) ?? [])),
    ...idleHosts(harness),
  ];
}

/** Runs until nothing is wrong or still on its way, or the time is up. Returns what is still wrong. */
export async function runWhile(
  harness: Harness,
  wrong: () => string[],
  limitMs: number,
  stepMs = MINUTE,
): Promise<string[]> {
  const deadline = harness.clock.now() + limitMs;
  const early = (): boolean => harness.clock.now() <= harness.conditions.delayedUntil;
  while ((wrong().length > 0 || early()) && harness.clock.now() < deadline) await harness.world.runFor(stepMs);
  return wrong();
}

function report(harness: Harness, rule: 7 | 8, when: string, problems: string[]): void {
  for (const problem of problems) harness.checker.about(when)(false, rule, problem);
}

/** Rule 7: with no faults and no traffic, every service comes to rest, and a full pass of each claim then writes nothing. */
export async function comeToRest(harness: Harness, patienceMs = CONVERGES_WITHIN_MS): Promise<void> {
  const { clock, cluster } = harness;
  let lastWrite = { at: clock.now(), operation: "" };
  let announcedAt = 0;
  harness.world.cloud.onCall((call) => {
    if (isWrite(call)) lastWrite = { at: clock.now(), operation: call.operation };
  });
  const wrong = (): string[] => {
    const problems = unsettled(harness);
    if (problems.length > 0) return problems;
    if (announcedAt <= lastWrite.at && clock.now() >= lastWrite.at + STILL_MS) {
      cluster.announce(cluster.claims.values());
      announcedAt = clock.now();
    }
    return announcedAt > lastWrite.at && clock.now() > announcedAt ? [] : [`it still calls ${lastWrite.operation}`];
  };
  report(harness, 7, "After the faults", await runWhile(harness, wrong, patienceMs));
}

/** Rule 7: after the faults, requests to every spoke are served in the end, and messages are worked on. */
export async function serveEverywhere(harness: Harness): Promise<void> {
  const sendToUnserved = (): string[] => {
    const down = harness.workloadsAt({}).filter((each) => {
      const { covers, stopped, switchedOff, scaledToZero } = harness.checker.history(each);
      const unclaimed = scaledToZero && !stopped && !harness.checker.claimOf(each);
      const spills = covers.length > 0 && (stopped || (scaledToZero && isWakerInFront(each)));
      return isRouted(each.shape) && !isServing(each) && !switchedOff && !unclaimed && !spills;
    });
    for (const { spoke, service } of down)
      harness.inject({ do: "sendRequests", spoke, service: service.settings.name });
    const working = harness.workloadsAt({}).filter((each) => {
      const { switchedOff, scaledToZero, stopped } = harness.checker.history(each);
      return hasMessage(each, Number.POSITIVE_INFINITY) && !switchedOff && !(scaledToZero && !stopped);
    });
    return [...down, ...working].map((workload) => `${nameOf(workload)} does not serve`);
  };
  for (const { queue } of harness.workloadsAt({})) queue?.send();
  report(harness, 7, "After the faults", await runWhile(harness, sendToUnserved, SERVES_WITHIN_MS));
}

function leftovers(harness: Harness, workload: Workload): string[] {
  const { region, service, scaling, provider } = workload;
  const { switchedOff, stopped, scaledToZero, maximum = scaling.settings.max } = harness.checker.history(workload);
  // docs/concepts.md: with its tag overwritten and the table lost, nothing shows that a drain was ebb's.
  const forgotten = (id: string): boolean => harness.commits.emptiedAt > 0 && harness.checker.untaggedHosts.has(id);
  const found = {
    "a count of 0": service.desiredCount === 0 && !switchedOff && !(scaledToZero && !stopped),
    [`a scaling minimum of ${scaling.settings.min}`]: !harness.checker.isMinimumRight(workload),
    [`a scaling maximum of ${scaling.settings.max}`]: scaling.settings.max !== maximum,
    "changed scaling suspensions": !isDeepStrictEqual(scaling.suspended, harness.ownerOf(workload).suspended),
    "the waker in front": isDiverted(workload),
    "an attached route": harness.checker.history(workload).attached.size > 0,
    "a waker target group": wakerGroups(workload).length > 0,
    // The owner's minimum is kept on record for as long as putting it back would start the service.
    "a restore record": restoreParameters(workload).some(
      ({ minimum }) => minimum?.to !== 0 || service.desiredCount > 0,
    ),
    "a stopped database": databasesOf(region, service).some((each) => !each.serves && isStoppedByEbb(each)),
    "a database's restore record": databasesOf(region, service).some((each) => hasStopRecord(region, each)),
    "an alarm": [...region.alarms.all.keys()].some(
      (name) => name.startsWith(ALARM_PREFIX) && !name.endsWith("/asleep"),
    ),
    "a raised group minimum": provider && (provider.group.minSize > 0 || TAGS.raisedMinimum in provider.group.tags),
    "another desired capacity": provider?.launchType && provider.group.desired !== provider.group.startedWith,
    "a tag of its desired capacity": provider?.group.tags[TAGS.desiredCapacity],
    "a draining tag": provider?.group.tags[TAGS.draining],
    "a draining host": [...(provider?.hosts ?? [])].some(([id, { status }]) => status === "DRAINING" && !forgotten(id)),
  };
  return Object.entries(found).flatMap(([what, left]) => (left ? [`${nameOf(workload)} is left with ${what}`] : []));
}

/** Rule 8: once every claim is deleted or paused, the services are awake and as their owners have them. */
export async function leave(harness: Harness, how: "delete" | "pause"): Promise<void> {
  harness.inject(how === "delete" ? { do: "deleteClaim" } : { do: "editClaim", spec: { mode: "Paused" } });
  const left = (): string[] => harness.workloadsAt({}).flatMap((workload) => leftovers(harness, workload));
  const when = `After the claim's ${how === "delete" ? "deletion" : "pause"}`;
  report(harness, 8, when, await runWhile(harness, left, LEAVES_WITHIN_MS));
}

export function checkForDefects({ world, checker, audit }: Harness): void {
  const { reconcile, sweep, spokes } = world.controlPlane;
  for (const { errors } of [reconcile, sweep, ...[...spokes.values()].map(({ agent }) => agent)])
    for (const error of errors) checker.defects.met(error);
  for (const entry of audit) checker.defects.told(entry);
  checker.defects.report(checker.about("A handler met an error that no fault explains"));
}
