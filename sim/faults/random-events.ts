import type { CapacityClaim } from "../../shared/api/claim.ts";
import { milliseconds } from "../../shared/api/duration.ts";
import { MINUTE, SECOND } from "../../shared/api/time.ts";
import type { Range } from "../cloud/random.ts";
import type { Workload } from "../workload.ts";
import { FAULTS, type Fault } from "./conditions.ts";
import type { Harness } from "./harness.ts";
import type { Doing, InjectedEvent } from "./injected-event.ts";
import type { Rng } from "./rng.ts";

const BRIEF_MS: Range = [20 * SECOND, 6 * MINUTE];
const LONG_MS: Range = [MINUTE, 14 * MINUTE];
const WHOLE_HUB: readonly Fault[] = ["hubDown", "tableDown", "skewedClocks", "lostTimers"];
const ONE_SPOKE: readonly Fault[] = [
  "spokeCutOff",
  "spokeDown",
  "wakerTableDown",
  "wakerBlocked",
  "noCapacity",
  "crashLoop",
];
const SHARES: Partial<Record<Fault, readonly number[]>> = {
  crashes: [0.03, 0.1],
  stalls: [0.03, 0.1],
  lostReplies: [0.05, 0.2],
  lateWrites: [0.05, 0.2],
  resetConnections: [0.5, 1],
  throttling: [0.05, 0.3, 0.9],
  slowCalls: [0.3, 1],
  staleReads: [0.5, 0.9],
  lostEvents: [0.5, 1],
  delayedEvents: [0.5, 1],
};

export interface FaultProfile {
  forMs: number;
  meanGapMs: number;
  /** The share of writes to AWS at which an event is injected, just before the write lands or soon after. */
  atWriteShare: number;
  /** The share of all kinds of disturbance that the run uses. With fewer kinds, each comes more often. */
  variety: number;
  /** The run makes its own traffic, and owners' changes may be permanent. In a replay, owners undo them. */
  ownTraffic: boolean;
}

interface Subject {
  rng: Rng;
  at: { spoke: string; service: string };
  claim: CapacityClaim;
  tasks: number;
  ownTraffic: boolean;
}

/** Makes the event to inject now, and perhaps one to follow it later. */
type EventMaker = (subject: Subject) => [InjectedEvent, InjectedEvent?];

function lasting(fault: Fault): EventMaker {
  return ({ rng, at }) => {
    const local = ONE_SPOKE.includes(fault) || (!WHOLE_HUB.includes(fault) && rng.chance(0.3));
    const range = fault === "noCapacity" || fault === "crashLoop" || SHARES[fault] ? LONG_MS : BRIEF_MS;
    const share = rng.pick(SHARES[fault] ?? [1]);
    return [{ do: fault, spoke: local ? at.spoke : undefined, for: rng.duration(range), share }];
  };
}

function edit(fields: (subject: Subject) => Partial<CapacityClaim["spec"]>): EventMaker {
  return (subject) => {
    const { metadata, spec } = subject.claim;
    const editing = { do: "editClaim", claim: metadata.name } as const;
    return [
      { ...editing, spec: { ...spec, ...fields(subject) } },
      // Named even if it was left out, so that a warm floor that the edit added goes again.
      { ...editing, spec: { ...spec, minWarmSpokes: spec.minWarmSpokes } },
    ];
  };
}

function without(spoke: string, { spec }: CapacityClaim): Partial<CapacityClaim["spec"]> {
  const kept = spec.spokes.filter(({ name }) => name !== spoke);
  if (kept.length === 0) return {};
  const spokes = kept.map((each) => ({ ...each, spillTo: each.spillTo.filter((name) => name !== spoke) }));
  return { spokes, minWarmSpokes: Math.min(spec.minWarmSpokes ?? 1, kept.length), busyWhen: [] };
}

const DISTURBANCES: EventMaker[] = [
  ...FAULTS.map(lasting),
  () => [{ do: "emptyTable" }],
  ({ rng, at, tasks }) => [{ do: "setCount", ...at, count: tasks + rng.pick([0, 1, 2]) }],
  ({ at, tasks }) => [
    { do: "setCount", ...at, count: 0 },
    { do: "setCount", ...at, count: tasks },
  ],
  ({ rng, at, tasks }) => [{ do: "autoscale", ...at, count: tasks + rng.pick([-1, 1, 2]) }],
  ({ rng, at, tasks, ownTraffic }) => [
    { do: "setMinimum", ...at, minimum: Math.max(1, tasks + rng.pick([-1, 1, 2])) },
    ownTraffic ? undefined : { do: "terraformApply", ...at },
  ],
  ({ at }) => [{ do: "terraformApply", ...at }],
  ({ rng, at, tasks }) => [{ do: "deploy", ...at, count: rng.chance(0.5) ? tasks : undefined }],
  ({ at }) => [
    { do: "deploy", ...at, broken: true },
    { do: "deploy", ...at },
  ],
  ({ at }) => [
    { do: "changeRule", ...at },
    { do: "changeRule", ...at },
  ],
  ({ at }) => [
    { do: "moveRule", ...at },
    { do: "moveRule", ...at },
  ],
  ({ at }) => [{ do: "deleteWakerRule", ...at }],
  ({ at }) => [{ do: "evictWaker", ...at }],
  ({ rng, at }) => [{ do: rng.pick(["stopWakerTask", "killWakerTask"]), spoke: at.spoke, count: rng.pick([1, 1, 2]) }],
  ({ rng, at }) => [{ do: "runTask", ...at, for: rng.duration(BRIEF_MS) }],
  edit(({ rng }) => ({ mode: rng.pick(["Paused", "Observe"]) })),
  edit(({ rng, claim }) => ({ minWarmSpokes: Math.floor(rng.next() * (claim.spec.spokes.length + 1)) })),
  edit(({ claim }) => ({ spokes: claim.spec.spokes.map((spoke) => ({ ...spoke, spillTo: [] })) })),
  edit(({ at, claim }) => without(at.spoke, claim)),
  ({ claim: { metadata } }) => [
    { do: "deleteClaim", claim: metadata.name },
    { do: "createClaim", claim: metadata.name },
  ],
  ({ rng, at }) => [{ do: rng.pick(["wake", "pause"]), spoke: at.spoke, for: rng.duration(BRIEF_MS) }],
  ({ rng, at }) => [
    { do: "pause", spoke: at.spoke, for: rng.duration([5 * MINUTE, LONG_MS[1]]) },
    { do: "emptyTable" },
  ],
];

/** Nobody puts these back, so they would change what a replay of somebody's own traffic shows. */
const PERMANENT_DISTURBANCES: EventMaker[] = [
  ({ at }) => [
    { do: "setMinimum", ...at, minimum: 0 },
    { do: "autoscale", ...at, count: 0 },
  ],
  ({ rng, at }) => [
    { do: "setCount", ...at, count: 0 },
    { do: "sendRequests", ...at, ...randomRequest(rng) },
  ],
  ({ at, claim }) => [
    { do: "emptyTable" },
    { do: "editClaim", claim: claim.metadata.name, spec: { ...claim.spec, ...without(at.spoke, claim) } },
  ],
];

const WITHOUT_BODY = ["GET", "GET", "HEAD", "DELETE"] as const;
const WITH_BODY = ["POST", "POST", "POST", "PUT", "PATCH"] as const;
const PATHS = ["/", "/a%20b/%2F?q=%C3%A4+%26&q=2&page=", "/status/404", "/status/500"];
const BODIES = [0, 1, 300, 70_000, '{"name":"Zoë 🌊"}\r\n'];
// All within the fast cloud's deregistration delay, and the time that the waker keeps for an answer.
const ANSWER_TIMES = ["0s", "1s", "3s", "14s"];

function randomRequest(rng: Rng): Pick<Doing<"sendRequests">, "method" | "path" | "body" | "takes"> {
  const takes = rng.pick(ANSWER_TIMES);
  return rng.chance(0.6)
    ? { method: rng.pick(WITH_BODY), path: "/echo", body: rng.pick(BODIES), takes }
    : { method: rng.pick(WITHOUT_BODY), path: rng.pick(PATHS), takes };
}

const TRAFFIC: EventMaker[] = [
  ({ rng, at }) => [{ do: "sendRequests", ...at, ...randomRequest(rng), count: rng.pick([1, 1, 3, 6]) }],
  ({ rng, at }) => [
    { do: "sendRequests", ...at, ...randomRequest(rng) },
    { do: "sendRequests", ...at, ...randomRequest(rng) },
  ],
  ({ rng, at }) => [
    { do: "setTraffic", ...at, ...randomRequest(rng), path: "/", requestsPerMinute: rng.pick([1, 2, 4, 6]) },
    // Every spoke falls quiet at once.
    { do: "setTraffic", requestsPerMinute: 0 },
  ],
];

const MESSAGES: EventMaker[] = [
  ({ rng, at }) => [{ do: "sendMessages", ...at, count: rng.pick([1, 1, 4]), delay: rng.pick(["0s", "0s", "3m"]) }],
];

/** Injects random events for as long as the profile says. The harness's seed decides all of them. */
export function startRandomEvents(harness: Harness, claims: readonly CapacityClaim[], profile: FaultProfile): void {
  const { clock, rng } = harness;
  const endsAt = clock.now() + profile.forMs;
  const kinds = profile.ownTraffic ? [...DISTURBANCES, ...PERMANENT_DISTURBANCES] : DISTURBANCES;
  const disturbances = [rng.pick(kinds), ...kinds.filter(() => rng.chance(profile.variety))];
  const tasks = new Map(harness.workloadsAt({}).map((workload) => [workload, workload.scaling.settings.min]));

  const injectOne = (makers: readonly EventMaker[], workload: Workload): void => {
    if (clock.now() >= endsAt) return;
    const at = { spoke: workload.spoke, service: workload.service.settings.name };
    const claim = rng.pick(claims.filter(({ spec }) => spec.spokes.some(({ service }) => service === at.service)));
    const [first, then] = rng.pick(makers === TRAFFIC && workload.queue ? MESSAGES : makers)({
      rng,
      at,
      claim,
      tasks: tasks.get(workload) ?? 1,
      ownTraffic: profile.ownTraffic,
    });
    harness.inject(first);
    const waitMs = rng.span([SECOND, "for" in first ? milliseconds(first.for) : LONG_MS[1] / 2]);
    if (then) clock.after(Math.min(waitMs, endsAt - clock.now()), () => harness.inject(then));
  };
  const anything = (): readonly EventMaker[] => (profile.ownTraffic && rng.chance(0.25) ? TRAFFIC : disturbances);
  const next = (): void => {
    injectOne(anything(), rng.pick(harness.workloadsAt({})));
    if (clock.now() < endsAt) clock.after(-Math.log(1 - rng.next()) * profile.meanGapMs, next);
  };
  clock.after(rng.next() * Math.min(profile.meanGapMs, profile.forMs / 2), next);

  harness.beforeWrite = ({ to, spoke }) => {
    if (to !== "aws" || !rng.chance(profile.atWriteShare)) return undefined;
    const injectAtWrite = (): void =>
      injectOne(anything(), rng.pick(harness.workloadsAt(rng.chance(0.7) ? { spoke } : {})));
    if (rng.chance(0.5)) injectAtWrite();
    else clock.after(rng.span([20, 40 * SECOND]), injectAtWrite);
    return undefined;
  };
}
