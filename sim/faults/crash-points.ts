import type { CapacityClaim } from "../../shared/api/claim.ts";
import { MINUTE, SECOND } from "../../shared/api/time.ts";
import type { WorkloadOptions } from "../world.ts";
import { checkForDefects, leave, runWhile, serveEverywhere } from "./convergence.ts";
import { Harness } from "./harness.ts";
import type { InjectedEvent } from "./injected-event.ts";
import { fastClaim, fastWorld, SPOKES } from "./testbed.ts";
import type { CallFault, Operation } from "./worker.ts";

const [EU, US] = SPOKES;
const SLEEPS_WITHIN_MS = 40 * MINUTE;

/** A claim's whole lifecycle: it is enrolled, sleeps, wakes and is deleted. */
interface Lifecycle {
  claim: CapacityClaim;
  sizing: WorkloadOptions;
  before: InjectedEvent[];
  asleep: InjectedEvent[];
  /** The first write to fault, where another lifecycle has all those before it. */
  faultsFrom?: string;
}

const LIFECYCLES = {
  // One of the waker's tasks is replaced during the sleep.
  hosts: {
    claim: fastClaim("web", { [EU]: [] }, { wake: { hold: "0s" } }),
    sizing: { capacity: "ec2" },
    before: [],
    asleep: [{ do: "stopWakerTask" }],
    faultsFrom: "putRoute",
  },
  // The cover must scale up first.
  spill: {
    claim: fastClaim("web", { [EU]: [US], [US]: [] }, { spill: { belowRequestsPerMinute: 3 } }),
    sizing: { capacity: "fargate", requestsPerTask: 1.5 },
    before: [{ do: "setTraffic", requestsPerMinute: 1 }],
    asleep: [{ do: "setTraffic", requestsPerMinute: 0 }],
    faultsFrom: "PutParameter",
  },
  // Behind a copied rule.
  selfWake: {
    claim: fastClaim("web", { [EU]: [] }, { wake: { hold: "10s" } }),
    sizing: { capacity: "fargate", join: false },
    before: [],
    asleep: [{ do: "hubDown", for: "2m" }],
  },
} satisfies Record<string, Lifecycle>;

type LifecycleName = keyof typeof LIFECYCLES;

type Write = Operation & { role: string };

/** A fault in one write, or an event that is injected just before that write lands. */
interface CrashPoint {
  at: number;
  what: CallFault | InjectedEvent;
}

/** Runs one lifecycle. Without a crash point it is the same every time, so `writes` lists the possible points. */
export async function runLifecycle(
  name: LifecycleName,
  crashPoint?: CrashPoint,
): Promise<{ harness: Harness; writes: Write[] }> {
  const { claim, sizing, before, asleep }: Lifecycle = LIFECYCLES[name];
  const { world, audit } = fastWorld(1);
  const [sleeper] = world.provide(claim, () => ({ minTasks: 1, maxTasks: 6, ...sizing }));
  const harness = new Harness(world, audit, 1);
  const writes: Write[] = [];
  let struck = false;
  harness.beforeWrite = (operation, role) => {
    if (writes.push({ ...operation, role }) - 1 !== crashPoint?.at) return undefined;
    if (typeof crashPoint.what === "string") return crashPoint.what;
    struck = true;
    harness.inject(crashPoint.what);
    return undefined;
  };

  world.apply(claim);
  for (const injected of before) harness.inject(injected);
  const awake = (): string[] => (sleeper?.region.compute.units === 0 || struck ? [] : ["it has not gone to sleep"]);
  for (const problem of await runWhile(harness, awake, SLEEPS_WITHIN_MS, 10 * SECOND))
    harness.checker.about(name)(false, 7, problem);
  for (const injected of asleep) harness.inject(injected);
  await serveEverywhere(harness);
  await leave(harness, "delete");
  checkForDefects(harness);
  return { harness, writes };
}

const AT_SPOKE_WRITES: CrashPoint["what"][] = [
  "refused",
  "replyLost",
  "landsLate",
  "stallBefore",
  { do: "sendRequests" },
  { do: "terraformApply", count: 2 },
  { do: "deleteClaim" },
];

const FRONT_WRITES = /^(putRoute|RegisterTargets|DeregisterTargets|CreateRule|DeleteRule)$/;

function changesSpoke({ to, name }: Operation): boolean {
  return to === "aws" || name === "putRoute";
}

/** Whether a crash there would leave what a crash at an earlier write leaves, as in the passes that only wait. */
function isRepeat(write: Write, earlier: Write[]): boolean {
  const isProgress = (each: Write): boolean => changesSpoke(each) || each.name === "commit";
  // It only takes a turn from a rate limiter.
  if (write.name === "reserve") return true;
  if (isProgress(write)) return false;
  return earlier.slice(earlier.findLastIndex(isProgress) + 1).some((each) => isAlike(each, write));
}

function isAlike(one: Write | undefined, other: Write): boolean {
  return one?.name === other.name && one.role === other.role;
}

/**
 * A crash after a write is also one before the same worker's next. A crash before is added where that next write may be
 * the worker's first, or follows a decision. What changes a spoke meets the other faults too: of several alike, the last.
 */
export async function crashPointsOf(name: LifecycleName): Promise<CrashPoint[]> {
  const { writes } = await runLifecycle(name);
  const { faultsFrom }: Lifecycle = LIFECYCLES[name];
  const first = writes.findIndex((write) => write.name === faultsFrom);
  return writes.flatMap((write, at) => {
    if (at < first || isRepeat(write, writes.slice(0, at))) return [];
    const whats: CrashPoint["what"][] = ["crashAfter"];
    if (changesSpoke(write) || ["acquire", "commit"].includes(write.name) || write.role !== "reconcile")
      whats.push("crashBefore");
    if (changesSpoke(write) && !isAlike(writes[at + 1], write)) whats.push(...AT_SPOKE_WRITES);
    if (FRONT_WRITES.test(write.name)) whats.push({ do: "killWakerTask" });
    return whats.map((what) => ({ at, what }));
  });
}
