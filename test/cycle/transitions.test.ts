import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../shared/api/time.ts";
import { newlyClaimed, next } from "../../shared/cycle/cycle.ts";
import { claim, config, spoke } from "../support/world.ts";

// The front, the target and the source here are made up, so this also shows that the cycle needs only their interfaces.

const NOW = Date.UTC(2026, 0, 5);
const [SPOKE] = config({ "eu-west-1": { settle: "1m" } }).spokes;
const SAVED = { desiredCount: 3, hosts: {} };
const sleep = { startedAt: NOW - 30 * MINUTE, revision: "1" };
const requested = { is: "requested", saved: SAVED, at: NOW - 10 * SECOND };
const confirmed = { ...requested, is: "confirmed", confirmedAt: NOW - 5 * SECOND, by: "ebb" };
const since = NOW - 10 * SECOND;
const waking = { phase: "Waking", since, sleep, goal: "serve", overdue: false, cooldownMs: 0 };

const CYCLES = {
  Awake: { phase: "Awake", since },
  WouldSleep: { phase: "WouldSleep", since, sleep },
  attaching: { phase: "Diverting", since, sleep, front: { is: "attaching" } },
  "attaching for an hour": { phase: "Diverting", since: NOW - 60 * MINUTE, sleep, front: { is: "attaching" } },
  settling: { phase: "Diverting", since, sleep, front: { is: "settling", since, digest: "a" } },
  settled: { phase: "Diverting", since, sleep, front: { is: "settling", since: NOW - MINUTE, digest: "a" } },
  "stop requested": { phase: "Draining", since, sleep, stop: requested, frontDigest: "a" },
  "stop confirmed": { phase: "Draining", since, sleep, stop: confirmed, frontDigest: "a" },
  Asleep: { phase: "Asleep", since, sleep, stop: confirmed },
  Waking: { ...waking, restore: { is: "pending", stop: confirmed } },
  "Waking for an hour": { ...waking, since: NOW - 60 * MINUTE, restore: { is: "pending", stop: confirmed } },
};

const ATTACHED = { attached: true };
const STOPPED = { ...ATTACHED, capacity: "stopped", healthy: 0 };
const ACTIVE = { demand: { is: "active", reason: "Demand", message: "" } };
const UNKNOWN = { demand: { is: "unknown", reason: "EvidenceMissing", message: "" } };
const OBSERVE = { mode: "Observe" };

function step(cycle, facts) {
  const { capacity = "up", healthy = 1, attached = false, digest = "a", demand = { is: "idle" } } = facts;
  const nothing = () => undefined;
  const common = { preflight: () => [], missingEvidence: nothing };
  const front = {
    ...common,
    quotaProblem: nothing,
    isReady: () => true,
    plan: () => ({
      attach: attached ? [] : [{ type: "attach" }],
      detach: attached ? [{ type: "detach" }] : [],
      detachDrifted: [],
      digest,
    }),
    drift: () => facts.drift,
    spillOptions: () => [],
    prove: () => facts.unproven ?? { cover: undefined },
  };
  const target = {
    ...common,
    status: () => ({ exists: true, capacity, revision: facts.revision ?? "1", deploying: facts.deploying ?? false }),
    readBeforeStop: [],
    cannotSave: nothing,
    save: () => ({ saved: SAVED, evidence: {} }),
    stop: () => [{ type: "stop" }],
    restore: ({ state }, { restore, goal }) => ({
      ...{ state, restore, goal, serving: healthy > 0, restored: capacity === "up" },
      actions: capacity === "up" ? [] : [{ type: "start" }],
      front: healthy > 0 ? "detach" : "attach",
    }),
    changedByOthers: () => facts.change,
    stoppedByOwner: () => facts.stoppedByOwner ?? false,
    stoppedByAutoscaler: () => facts.autoscaler,
    startedByAutoscaler: nothing,
    leftOver: ({ state }) => ({ scaledDown: facts.leftOver, sleep, restore: { is: "notNeeded" }, state }),
  };
  const read = (value) => ({ ok: true, value });
  const seen = {
    healthy: read(healthy),
    alarms: read(new Map()),
    budgetSlot: read(facts.slot ?? NOW),
    discovery: read({}),
  };
  const spec = spoke(SPOKE.name, { spillTo: [] });
  const state = { ...newlyClaimed(spec, since), cycle, ...facts.state };
  const service = {
    state,
    spec,
    config: SPOKE,
    seen: { ...seen, selfWake: read(undefined) },
    reports: [],
    front,
    target,
  };
  return next(service, {
    id: "shop/web",
    claim: claim({ mode: facts.mode ?? "Enforce", minWarmSpokes: facts.floor ?? 0 }),
    now: NOW,
    services: [service],
    sources: [{ cost: "free", evaluate: () => demand, canWake: () => true }],
    fastPath: facts.fastPath ?? false,
    dependents: [],
    dependencies: [],
    peers: [],
  });
}

const DRIFT = { drift: { reason: "RuleChanged", message: "" } };
const UNPROVEN = { unproven: { reason: "WakerUnreachable", message: "", recheckAt: NOW } };
const LATE_STOP = { state: { pendingWrites: { stop: { mayLandUntil: NOW + MINUTE, answered: false } } } };
const EMPTIED = { capacity: "stopping", healthy: 0, autoscaler: { ...confirmed, by: "autoscaler" } };

describe("the cycle", () => {
  it.for([
    // From, what is so, the facts; to, the audit trail's reason, the actions.
    ["Awake", "idle", {}, "Diverting", "Idle", ["attach"]],
    ["Awake", "in use", ACTIVE, "Awake", "Demand", []],
    ["Awake", "of unknown demand", UNKNOWN, "Awake", "EvidenceMissing", []],
    ["Awake", "paused", { mode: "Paused" }, "Awake", "Paused", []],
    ["Awake", "unhealthy", { healthy: 0 }, "Awake", "NotHealthy", []],
    ["Awake", "stopped by its owner", { capacity: "stopped", healthy: 0 }, "Awake", "StoppedByOthers", []],
    ["Awake", "being deployed", { deploying: true }, "Awake", "Deployment", []],
    ["Awake", "needed for the warm floor", { floor: 1 }, "Awake", "WarmFloor", []],
    ["Awake", "open to a late stop", LATE_STOP, "Awake", "EvidenceMissing", []],
    ["Awake", "waiting for the budget", { slot: NOW + MINUTE }, "Awake", "SleepBudget", []],
    ["Awake", "out of the front's reach", UNPROVEN, "Awake", "WakerUnreachable", []],
    ["Awake", "idle and observed", OBSERVE, "WouldSleep", "Idle", []],
    ["Awake", "found diverted", ATTACHED, "Waking", "Repair", ["detach"]],
    ["Awake", "found scaled down", { ...STOPPED, leftOver: "count" }, "Waking", "Repair", ["start"]],
    ["Awake", "emptied by its autoscaler", EMPTIED, "Draining", "ScaledToZero", ["attach"]],
    ["WouldSleep", "idle", OBSERVE, "WouldSleep", undefined, []],
    ["WouldSleep", "in use", { ...OBSERVE, ...ACTIVE }, "Awake", "Demand", []],
    ["WouldSleep", "now enforced", {}, "Awake", "ClaimChanged", []],
    ["attaching", "not diverted yet", {}, "Diverting", undefined, ["attach"]],
    ["attaching", "diverted", ATTACHED, "Diverting", undefined, []],
    ["attaching for an hour", "not diverted yet", {}, "Waking", "DivertFailed", []],
    ["settling", "idle", ATTACHED, "Diverting", undefined, []],
    ["settling", "in use", { ...ATTACHED, ...ACTIVE }, "Waking", "Demand", ["detach"]],
    ["settled", "idle", ATTACHED, "Draining", "Settled", ["stop"]],
    ["settled", "behind a replaced front", { ...ATTACHED, digest: "b" }, "Diverting", undefined, []],
    ["settled", "of unknown demand", { ...ATTACHED, ...UNKNOWN }, "Diverting", undefined, []],
    ["settled", "only partly read", { ...ATTACHED, fastPath: true }, "Diverting", undefined, []],
    ["settled", "being deployed", { ...ATTACHED, deploying: true }, "Waking", "Deployment", ["detach"]],
    ["stop requested", "still up", ATTACHED, "Draining", undefined, ["stop"]],
    ["stop requested", "behind a replaced front", { ...ATTACHED, digest: "b" }, "Waking", "RuleChanged", ["detach"]],
    ["stop confirmed", "stopping", { ...STOPPED, capacity: "stopping" }, "Draining", undefined, []],
    ["stop confirmed", "stopped", STOPPED, "Asleep", "TasksStopped", []],
    ["stop confirmed", "in use", { ...STOPPED, ...ACTIVE }, "Waking", "Demand", ["start"]],
    ["Asleep", "idle", STOPPED, "Asleep", undefined, []],
    ["Asleep", "of unknown demand", { ...STOPPED, ...UNKNOWN }, "Asleep", undefined, []],
    ["Asleep", "in use", { ...STOPPED, ...ACTIVE }, "Waking", "Demand", ["start"]],
    ["Asleep", "paused", { ...STOPPED, mode: "Paused" }, "Waking", "Paused", ["start"]],
    ["Asleep", "now observed", { ...STOPPED, ...OBSERVE }, "Waking", "Observing", ["start"]],
    ["Asleep", "deployed", { ...STOPPED, revision: "2" }, "Waking", "Deployment", ["start"]],
    ["Asleep", "started by hand", { ...ATTACHED, healthy: 0, change: "started it" }, "Waking", "ChangedByOthers", []],
    [
      "Asleep",
      "without its front",
      { ...STOPPED, ...DRIFT, attached: false },
      "Waking",
      "RuleChanged",
      ["start", "attach"],
    ],
    ["Asleep", "needed for the warm floor", { ...STOPPED, floor: 1 }, "Waking", "WarmFloor", ["start"]],
    ["Waking", "starting", { ...ATTACHED, healthy: 0 }, "Waking", undefined, []],
    ["Waking", "healthy", ATTACHED, "Waking", "TargetHealthy", ["detach"]],
    ["Waking", "healthy, with its front gone", {}, "Awake", "TargetHealthy", []],
    ["Waking for an hour", "starting", { ...ATTACHED, healthy: 0 }, "Waking", "NotHealthy", []],
  ])("from %s, when the service is %s", ([from, _when, facts, ...expected]) => {
    const { state, note, actions = [], needs } = step(CYCLES[from], facts);
    expect([state.cycle.phase, note?.reason, actions.map(({ type }) => type), needs]).toEqual([...expected, undefined]);
  });

  it("keeps what it saved from the stop to the wake", () => {
    const draining = step(CYCLES.settled, ATTACHED).state.cycle;
    const asleep = step(draining, STOPPED).state.cycle;
    expect(step(asleep, { ...STOPPED, ...ACTIVE }).state.cycle.restore.stop.saved).toEqual(SAVED);
  });

  it("counts a short sleep as a flap, unless its end was planned", () => {
    const short = { ...CYCLES.Asleep, sleep: { ...sleep, startedAt: NOW - MINUTE } };
    const flaps = (facts) => step(short, { ...STOPPED, ...facts }).state.flaps?.count;
    expect([flaps(ACTIVE), flaps({ mode: "Paused" })]).toEqual([1, undefined]);
  });
});
