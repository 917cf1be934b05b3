// Observes and decides. Evidence that costs money is read only if the decision asks for it, and no wake waits for that.

import { isDeepStrictEqual } from "node:util";
import type { AuditNote } from "../../api/audit.ts";
import { claimId } from "../../api/claim.ts";
import { findSpoke } from "../../api/config.ts";
import { known } from "../../api/observed.ts";
import { overrideFor } from "../../api/override.ts";
import type { ClaimRecord, ServiceState } from "../../api/state.ts";
import { serviceKey } from "../../api/state.ts";
import { MINUTE, startOfMinute } from "../../api/time.ts";
import { attempt } from "../../aws/attempt.ts";
import type { ServiceDecision } from "../../cycle/decide.ts";
import { decide, withObservations } from "../../cycle/decide.ts";
import type { DecisionInput, Observation, ServiceInstance } from "../../cycle/input.ts";
import { isSame } from "../../cycle/input.ts";
import { isAwake } from "../../cycle/phases.ts";
import { isAtZero } from "../../cycle/rules/changes.ts";
import type { Action, Ask, Requeue } from "../../cycle/step.ts";
import { rateLimiters } from "../../store/store.ts";
import { readFleet } from "../runtime/fleet.ts";
import type { Hub } from "../runtime/hub.ts";
import type { Pass } from "../runtime/pass.ts";
import type { ClaimWork } from "../runtime/work.ts";
import { isFastPath, isUrgent } from "../runtime/work.ts";
import { describeAction, inOrder } from "./act.ts";
import { alarmActions, alarmsAreGone } from "./alarms.ts";
import { auditNotes } from "./audit-notes.ts";
import { claimedSpokes } from "./claim-changes.ts";
import type { Instance } from "./instance.ts";
import { decisionInputOf, instanceOf } from "./instance.ts";
import type { Depth } from "./observe.ts";
import { Observer, withDiscoveryRead } from "./observe.ts";
import { lockService } from "./ownership.ts";
import { callerKeys, readDependencies, readRelations } from "./relations.ts";

export interface ServicePlan {
  /** The state as it was stored. */
  before: ServiceState;
  /** With all that was read, and the state that was decided. */
  service: ServiceInstance;
  /** In the order in which they run. */
  actions: Action[];
  notes: AuditNote[];
  requeues: Requeue[];
  /** The claim no longer names the service, and nothing of ebb's is left around it. */
  released: boolean;
}

export interface Plan {
  services: ServicePlan[];
  input: DecisionInput;
}

// Traffic, the budget, the proof of reach, then the cover's load. A claim whose spokes sleep in turn needs more.
const MAX_ROUNDS = 6;

function depthFor(service: Instance, works: readonly ClaimWork[], fastPath: boolean): Depth | undefined {
  if (fastPath && !isUrgent(service.state, works)) return undefined;
  if (fastPath && service.reports.length > 0) return "capacity";
  if (works.some((work) => work.resurvey)) return "discovery";
  return works.some((work) => work.fromSweep) ? "full" : "progress";
}

function instancesOf({ hub }: Pass, record: ClaimRecord, works: readonly ClaimWork[]): Instance[] {
  return record.spokes.map((state) => {
    const key = serviceKey(state);
    const reports = works
      .flatMap(({ report }) => (report?.service === key ? [report] : []))
      .map((report) => ({ ...report, at: Math.min(report.at, hub.clock.now()) }));
    const spec = claimedSpokes(record).find((spoke) => serviceKey(spoke) === key);
    return instanceOf({ state, spec, config: findSpoke(hub.config, state.name), reports });
  });
}

/** Takes the next slot in the spoke's budget of sleeps, and returns the start of the minute that it falls in. */
async function reserveSleep({ store, clock, config }: Hub, spoke: string): Promise<number> {
  const stepMs = Math.ceil(MINUTE / config.limits.sleepsPerMinute);
  return startOfMinute(await store.reserve(rateLimiters.sleep(spoke), startOfMinute(clock.now()), stepMs));
}

/** Takes the service's ownership lock after each discovery. If that fails, the discovery counts as failed. */
async function withLock(pass: Pass, record: ClaimRecord, service: Instance, seen: Observation): Promise<Instance> {
  const fresh = seen.discovery === service.seen.discovery ? undefined : known(seen.discovery);
  if (!fresh) return { ...service, seen };
  const discovery = await attempt(
    lockService(pass, record, { ...service, seen }).then((heldBy) => ({ ...fresh, heldBy })),
  );
  return { ...service, seen: withDiscoveryRead({ ...service, seen }, discovery, pass.hub.clock.now()) };
}

function isReleased(service: ServiceInstance, input: DecisionInput): boolean {
  const { state, spec, config, front } = service;
  if (spec || !isAwake(state)) return false;
  // A minimum that is owed to a stopped service stays in its restore record. The sweep finds it once the service runs.
  const owedLater = state.heldMinimum?.to === 0 && isAtZero(service);
  const unfinished = state.lastSleep || (state.heldMinimum && !owedLater) || state.pendingWrites.resource;
  return !config || (!unfinished && front.isRemoved(service) && alarmsAreGone(service, input));
}

function planOf(before: ServiceState, decision: ServiceDecision, input: DecisionInput): ServicePlan {
  const { service, requeues } = decision;
  const actions = inOrder([...decision.actions, ...alarmActions(service, input)]);
  const notes = auditNotes(before, decision, actions.map(describeAction));
  return { before, service, actions, notes, requeues, released: actions.length === 0 && isReleased(service, input) };
}

export async function plan(pass: Pass, record: ClaimRecord, works: readonly ClaimWork[]): Promise<Plan> {
  const { hub } = pass;
  const { claim } = record;
  const fastPath = isFastPath(record, works);
  const observe = async (service: Instance): Promise<Instance> => {
    const depth = depthFor(service, works, fastPath);
    if (!service.config || !depth) return service;
    return withLock(pass, record, service, await new Observer(hub, claim, service.config).observe(service, depth));
  };
  const fetch = async (service: Instance, { needs }: Ask, input: DecisionInput): Promise<Instance> => {
    const wanted = needs.filter((need) => need.service === serviceKey(service.state)).map(({ what }) => what);
    if (!service.config || wanted.length === 0) return service;
    const decided = input.services.find((each) => isSame(each, service)) ?? service;
    const toRead = wanted.filter((what) => what !== "budgetSlot");
    const seen = await new Observer(hub, claim, service.config).fetch(service, toRead, decided, input);
    if (wanted.includes("budgetSlot")) seen.budgetSlot = await attempt(reserveSleep(hub, service.state.name));
    return withLock(pass, record, service, seen);
  };

  const [stored, { overrides, fleetHalt }, observed] = await Promise.all([
    fastPath ? readDependencies(hub.store, record) : readRelations(hub.store, record),
    readFleet(hub),
    Promise.all(instancesOf(pass, record, works).map(observe)),
  ]);
  let services = observed.map((service): Instance => {
    const { state } = service;
    const override = overrides ? overrideFor(overrides, claimId(claim), state.name, hub.clock.now()) : state.override;
    return { ...service, state: { ...state, override } };
  });
  for (let round = 1; ; round++) {
    // A discovery may have found callers that the record did not have.
    const spokes = services.map(({ state, seen }) => ({
      ...state,
      discovery: known(seen.discovery) ?? state.discovery,
    }));
    const sameCallers = isDeepStrictEqual(callerKeys(record), callerKeys({ spokes }));
    const relations = fastPath || sameCallers ? stored : await readRelations(hub.store, { ...record, spokes });
    const input = withObservations({
      ...decisionInputOf(claim, services, hub.clock.now()),
      ...relations,
      fastPath,
      fleetHalt,
    });
    const decision = decide(input);
    const waking = decision.services.some(({ note }) => note?.to === "Waking");
    if (decision.needs.length === 0 || waking || round === MAX_ROUNDS) {
      const before = ({ service }: ServiceDecision): ServiceState =>
        services.find((each) => isSame(each, service))?.state ?? service.state;
      return { input, services: decision.services.map((each) => planOf(before(each), each, input)) };
    }
    services = await Promise.all(services.map((service) => fetch(service, decision, input)));
  }
}
