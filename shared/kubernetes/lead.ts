import { setMaxListeners } from "node:events";
import { SECOND } from "../api/time.ts";
import { ClaimWatch } from "./claim-watch.ts";
import { KINDS } from "./cluster-claim.ts";
import { Comparison } from "./comparison.ts";
import type { Bridge, LeaderContext } from "./context.ts";
import { KnownClaims } from "./known-claims.ts";
import { Outbox } from "./outbox.ts";
import { SyncQueue } from "./sync-queue.ts";
import { repeat, retry, TASKS, TaskHealth } from "./tasks.ts";
import { sleep } from "./timing.ts";

const STATUS_READERS = 4;
// This is well above one long poll and the SDK's retries of it.
const QUEUE_SILENCE_MS = 90 * SECOND;

function readStatuses(leader: LeaderContext, claims: SyncQueue): Promise<void> {
  return repeat(leader, "statuses", async () => {
    for (const detail of await leader.controlPlane.receive(leader.signal)) claims.receive(detail);
    leader.health.pass("statuses", QUEUE_SILENCE_MS);
  });
}

function saveKnownClaims(leader: LeaderContext, claims: SyncQueue, known: KnownClaims): Promise<void> {
  return repeat(leader, "ledger", async () => {
    for (const { metadata } of claims.all()) known.uids.add(metadata.uid);
    await known.save();
    leader.health.pass("ledger");
    await sleep(leader.timing.saveEveryMs, leader.signal);
  });
}

function keepComparing(leader: LeaderContext, comparison: Comparison): Promise<void> {
  return repeat(leader, "comparison", async () => {
    await comparison.run();
    await sleep(leader.timing.compareEveryMs, leader.signal);
  });
}

/** Sends them only while every task is healthy, so that one alarm covers both a dead bridge and a broken one. */
function sendHeartbeats(leader: LeaderContext): Promise<void> {
  const { health, timing, signal } = leader;
  let dueAt = performance.now();
  return repeat(leader, "heartbeat", async () => {
    const now = performance.now();
    for (const task of TASKS) leader.metrics.taskOk.set({ duty: task }, Number(health.isHealthy(task)));
    if (now >= dueAt && TASKS.every((task) => health.isHealthy(task))) {
      await leader.controlPlane.heartbeat(signal);
      // Counting from when it was due stops small delays from adding up to a minute without a heartbeat.
      dueAt = (now - dueAt < timing.heartbeatMs ? dueAt : now) + timing.heartbeatMs;
    }
    await sleep(Math.min(SECOND, timing.heartbeatMs), signal);
  });
}

/** Runs the leader's tasks until the signal aborts. Without a namespace, the known claims are kept only in memory. */
export async function lead(bridge: Bridge, signal: AbortSignal, namespace?: string): Promise<void> {
  // Every call in flight and every claim that waits to retry listens to the signal.
  setMaxListeners(0, signal);
  const leader = { ...bridge, signal, health: new TaskHealth() };
  const outbox = new Outbox(leader);
  const claims = new SyncQueue(leader, outbox);
  const watches = KINDS.map((kind) => new ClaimWatch(leader, claims, kind));
  const known = new KnownClaims(leader, namespace);
  const heartbeats = sendHeartbeats(leader);
  // Before the first list, every status would be for an unknown claim, and every record would seem to have no claim.
  await Promise.all(watches.map((watch) => retry(leader, watch.task, () => watch.list())));
  await Promise.all([
    heartbeats,
    ...watches.map((watch) => repeat(leader, watch.task, () => watch.watch())),
    saveKnownClaims(leader, claims, known),
    keepComparing(leader, new Comparison(leader, { claims, known, outbox })),
    ...Array.from({ length: STATUS_READERS }, () => readStatuses(leader, claims)),
  ]);
  await claims.stopped();
  const { taskOk, claims: claimCount, backlog, foreignRecords } = bridge.metrics;
  for (const gauge of [taskOk, claimCount, backlog, foreignRecords]) gauge.reset();
}
