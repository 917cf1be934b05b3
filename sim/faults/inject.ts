import { claimId } from "../../shared/api/claim.ts";
import { milliseconds } from "../../shared/api/duration.ts";
import { inForce } from "../../shared/api/override.ts";
import { MINUTE } from "../../shared/api/time.ts";
import { MemoryStore } from "../../shared/store/memory-store.ts";
import { newerOverrides, nextOverrides } from "../../shared/store/overrides.ts";
import { recordKeys } from "../../shared/store/store.ts";
import { keepConnected, sendRequests } from "../client.ts";
import { compute } from "../hidden-work.ts";
import { isRouted } from "../routing.ts";
import { nameOf, restoreRecord } from "../safety/facts.ts";
import type { Workload } from "../workload.ts";
import { fireAlarm, loseHost, predictScaling, scheduleScaling } from "./capacity-events.ts";
import type { Fault } from "./conditions.ts";
import { connectToDatabases, switchDatabases } from "./database-events.ts";
import type { Harness } from "./harness.ts";
import type { Doing, InjectedEvent } from "./injected-event.ts";
import type { Owner } from "./owners.ts";
import { setTags } from "./sets.ts";

type Injector<Given> = (harness: Harness, injected: Given) => void;

function byOwner<Given extends { spoke?: string; service?: string }>(
  change: (owner: Owner, injected: Given) => void,
): Injector<Given> {
  return (harness, injected) => {
    for (const workload of harness.workloadsAt(injected)) change(harness.ownerOf(workload), injected);
  };
}

function routedAt(harness: Harness, at: { spoke?: string; service?: string }): Workload[] {
  return harness.workloadsAt(at).filter(({ shape }) => isRouted(shape));
}

/** The faults that are states of the cloud itself. Workers and events look the others up as they go. */
function setBroken(harness: Harness, fault: Fault, workload: Workload, broken: boolean): void {
  const { provider } = workload;
  if (fault === "noCapacity" && provider) provider.group.outOfCapacity = broken;
  if (fault === "stuckProtection" && provider) provider.protectionSticks = broken;
  if (fault === "crashLoop") harness.ownerOf(workload).setCrashing(broken);
}

function disturbLogs(harness: Harness, injected: Doing<"loseLogs" | "delayLogs">): void {
  for (const { region, listener } of harness.workloadsAt(injected)) {
    const log = region.alb.accessLogs.get(listener.loadBalancer);
    if (log)
      log[injected.do === "loseLogs" ? "lostUntil" : "heldUntil"] = harness.clock.now() + milliseconds(injected.for);
  }
}

function beginFault(harness: Harness, injected: Doing<Fault>): void {
  const { do: fault, spoke, share = 1 } = injected;
  const forMs = milliseconds(injected.for);
  harness.conditions.add({ fault, spoke, share, until: harness.clock.now() + forMs });
  const setAll = (broken: boolean): void => {
    for (const workload of harness.workloadsAt(injected))
      if (broken || !harness.conditions.inForce(fault, workload.spoke)) setBroken(harness, fault, workload, broken);
  };
  const repair = (): void => {
    if (harness.repairs.delete(repair)) setAll(false);
  };
  setAll(true);
  harness.repairs.add(repair);
  harness.clock.after(forMs, repair);
}

/** Stores an operator's override, and leaves it to the sweep to notice. */
async function storeOverride(harness: Harness, injected: Doing<"wake">): Promise<void> {
  const { store } = harness.world;
  const at = harness.clock.now();
  const held = await store.acquire(recordKeys.overrides, "operator", at, MINUTE);
  if (!held) return;
  const [named] = injected.claim ? harness.cluster.named(injected.claim) : [];
  const override = {
    action: injected.do === "wake" ? "Wake" : "Pause",
    claim: named && claimId(named.claim),
    spoke: injected.spoke,
    by: "the simulation",
    reason: "a simulated override",
    at,
    until: at + milliseconds(injected.for),
  } as const;
  const last = newerOverrides(held.record, await store.readOverridesCopy());
  const earlier = last?.overrides.filter((each) => inForce(each, at)) ?? [];
  // The table may be emptied in the same instant.
  await store
    .commit(held.lease, at, nextOverrides(last, [...earlier, override], at), [])
    .then(() => harness.checker.overrides.push(override))
    .then(() => store.release(held.lease, at))
    .catch(() => undefined);
}

function endWakerTasks(harness: Harness, injected: Doing<"stopWakerTask">): void {
  for (const [spoke, { waker }] of harness.world.controlPlane.spokes) {
    for (const task of (injected.spoke ?? spoke) === spoke ? waker.running.slice(0, injected.count ?? 1) : []) {
      if (injected.do === "killWakerTask") task.kill();
      else task.stop("Task stopped by user");
      harness.wakerTaskEnded(spoke);
    }
  }
}

const INJECTORS: { [Kind in Exclude<InjectedEvent["do"], Fault>]: Injector<Doing<Kind>> } = {
  sendRequests: (harness, { count = 1, ...at }) => {
    for (const workload of routedAt(harness, at))
      for (let sent = 0; sent < count; sent++) sendRequests(workload, 1, harness.requests, at);
  },
  setTraffic: (harness, { requestsPerMinute, ...at }) => {
    for (const workload of routedAt(harness, at))
      harness.flows.set(`${nameOf(workload)} ${at.path ?? "/"} ${at.userAgent}`, {
        workload,
        shape: at,
        requestsPerMinute,
        owed: 0,
      });
  },
  loseLogs: disturbLogs,
  delayLogs: disturbLogs,
  sendMessages: (harness, { count = 1, delay = "0s", fails, ...at }) => {
    for (const queue of new Set(harness.workloadsAt(at).map((workload) => workload.queue)))
      for (let sent = 0; sent < count; sent++) queue?.send(milliseconds(delay), fails);
  },
  compute: (harness, injected) => {
    for (const workload of harness.workloadsAt(injected)) compute(workload, milliseconds(injected.for), injected.cpu);
  },
  openConnection: (harness, injected) => {
    for (const workload of routedAt(harness, injected))
      harness.clock.spawn(keepConnected(workload, milliseconds(injected.for)));
  },
  evictWaker: byOwner((owner) => owner.evictWaker()),
  stopWakerTask: endWakerTasks,
  killWakerTask: endWakerTasks,
  emptyTable: ({ world: { store, workloads }, commits, checker, clock }) => {
    if (store instanceof MemoryStore) store.empty();
    commits.emptied(clock.now());
    // Of a sleep that it finds only in the tags, ebb cannot know that every write was answered.
    for (const workload of workloads.values())
      if (restoreRecord(workload)) checker.history(workload).unansweredAt = clock.now();
  },
  setCount: byOwner((owner, { count }) => owner.setCount(count)),
  autoscale: byOwner((owner, { count }) => owner.autoscale(count)),
  setMinimum: byOwner((owner, { minimum }) => owner.setMinimum(minimum)),
  scheduleScaling,
  predictScaling,
  fireAlarm,
  loseHost,
  terraformApply: byOwner((owner, { count }) => owner.terraformApply(count)),
  deploy: byOwner((owner, { broken = false, count }) => owner.deploy(broken, count)),
  changeRule: byOwner((owner) => owner.changeRule()),
  moveRule: byOwner((owner) => owner.moveRule()),
  deleteWakerRule: byOwner((owner) => owner.deleteWakerRule()),
  runTask: byOwner((owner, job) => owner.runTask(milliseconds(job.for))),
  disconnectAgents: byOwner((owner, outage) => owner.disconnectAgents(milliseconds(outage.for))),
  setTags,
  stopDatabase: switchDatabases,
  startDatabase: switchDatabases,
  connectToDatabase: connectToDatabases,
  editClaim: ({ cluster }, { claim, spec }) => cluster.edit(claim, spec),
  deleteClaim: ({ cluster }, { claim }) => cluster.delete(claim),
  createClaim: ({ cluster }, { claim }) => cluster.create(claim),
  wake: (harness, injected) => harness.clock.spawn(storeOverride(harness, injected)),
  pause: (harness, injected) => harness.clock.spawn(storeOverride(harness, injected)),
};

export function injectEvent(harness: Harness, injected: InjectedEvent): void {
  const injector = INJECTORS[injected.do as keyof typeof INJECTORS] ?? beginFault;
  (injector as Injector<InjectedEvent>)(harness, injected);
}
