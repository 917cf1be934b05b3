import type { AuditNote } from "../../api/audit.ts";
import { groupOfPool, TAGS } from "../../api/names.ts";
import { type Why, why } from "../../api/reasons.ts";
import { isInDrainingTag, raiseFromTag } from "../../api/restore-tags.ts";
import type { PoolRecord } from "../../api/state.ts";
import { SECOND } from "../../api/time.ts";
import { mayLand, unansweredWrite } from "../../cycle/pending-writes.ts";
import { type Requeue, sweepAfter, withTimer } from "../../cycle/step.ts";
import { STALE_READ_MS } from "../../cycle/timing.ts";
import { describePoolAction, type PoolAction, type PoolInput } from "./actions.ts";
import { type CapacityPlan, keepDesiredCapacity } from "./desired-capacity.ts";
import { keepMinimum } from "./minimum.ts";
import { DRAIN_SETTLE_MS, type Pruning, prune } from "./prune.ts";

interface PoolDecision {
  record: PoolRecord;
  actions: PoolAction[];
  note: AuditNote | undefined;
  requeue: Requeue | undefined;
}

function poolStatus(
  { record, requests, group, hosts }: PoolInput,
  { changing, kept }: Pruning,
  capacity?: CapacityPlan,
): Why {
  const waking = requests.filter((request) => request.wants === "hosts").map((request) => request.claim);
  const busy = hosts.filter((host) => host.busy).length;
  if (waking.length > 0) return why("HostsWanted", `Hosts are wanted for ${waking.join(", ")}.`);
  if (requests.length === 0) return why("HostsProvided", "No service here is asleep, so ebb does not size the group.");
  if (changing) return why("HostsEmpty", "These hosts hold no task but daemons.");
  if (group.instanceIds.length + group.leavingCount === 0) return why("PoolAtRest", "The group has no instance.");
  // The status does not change for a draining service's own tasks, or for hosts that are terminating.
  if (requests.some((request) => request.wants === "rest" && request.draining)) return record.why;
  if (capacity?.status) return capacity.status;
  if (kept) return why("HostsKept", kept);
  if (busy === 0) return record.why;
  if (capacity) return why("HostsInUse", "Every host stays while one of them runs a task.");
  return why("HostsInUse", `${busy} of ${hosts.length} hosts stay for other services or standalone tasks.`);
}

/** Something that ebb did to the pool may yet have to be undone. */
export function poolNeedsUndo({ raise, savedCapacity, draining, pendingWrite }: PoolRecord): boolean {
  return (raise ?? savedCapacity ?? pendingWrite) !== undefined || Object.keys(draining).length > 0;
}

function nextRequeue({ requests, group, now }: PoolInput, record: PoolRecord, busy: boolean): Requeue | undefined {
  // A wake must not wait for the sweep if a stale read hides the last termination.
  const mayBeStale = record.savedCapacity && now < (record.terminatedAt ?? 0) + STALE_READ_MS;
  if (busy || mayBeStale) return withTimer(now + DRAIN_SETTLE_MS);
  if (requests.length > 0 && group.instanceIds.length + group.leavingCount > 0) return sweepAfter(now + 30 * SECOND);
  return poolNeedsUndo(record) ? sweepAfter(now + 30 * SECOND) : undefined;
}

/** The group's tags outlive the table, so a raise or a drain is undone even after its record is lost. */
function withTagged(input: PoolInput): PoolInput {
  const { record, group, hosts, now } = input;
  const raise = record.raise ? undefined : raiseFromTag(group.tags[TAGS.raisedMinimum]);
  const unrecorded = Object.keys(record.draining).length > 0 ? [] : hosts;
  const drained = unrecorded.filter((host) => isInDrainingTag(group.tags[TAGS.draining], host.instanceId));
  if (!raise && drained.length === 0) return input;
  const found = {
    raise: record.raise ?? (raise && { ...raise, wakes: [], at: now }),
    draining: { ...record.draining, ...Object.fromEntries(drained.map(({ arn }) => [arn, now])) },
    pendingWrite: unansweredWrite(now),
  };
  return { ...input, record: { ...record, ...found } };
}

function notOptedIn(group: string, refused: readonly PoolAction[]): Why {
  const byHand = refused.map((action) => ` Until then, this is left to you: ${describePoolAction(action)}.`);
  return why("TagMissing", `The group ${group} is not opted in. Tag it ${TAGS.pool}=true.${byHand.join("")}`);
}

export function decidePool(given: PoolInput): PoolDecision {
  const optedIn = given.group.tags[TAGS.pool] !== undefined;
  // A group that is not opted in gets no capacity requests, so ebb only undoes what it did earlier.
  const input = withTagged(optedIn ? given : { ...given, requests: [] });
  const { record, group, hosts } = input;
  const capacity = groupOfPool(record.provider) ? keepDesiredCapacity(input) : undefined;
  const withoutRequests = { ...input, requests: [] };
  const minimum = keepMinimum(capacity ? withoutRequests : input);
  const pruned = prune(capacity && !capacity.hostsMayGo ? withoutRequests : input);
  const resizing = [...minimum.actions, ...(capacity?.actions ?? [])];
  // IAM lets ebb change a group only while it has one of these tags.
  const refused = optedIn || group.tags[TAGS.raisedMinimum] || group.tags[TAGS.desiredCapacity] ? [] : resizing;
  const actions = [...resizing, ...pruned.actions].filter((action) => !refused.includes(action));
  const current = optedIn ? poolStatus(input, pruned, capacity) : notOptedIn(group.name, refused);
  const pendingWrite = mayLand(record.pendingWrite, input.now) ? record.pendingWrite : undefined;
  const terminatedAt = actions.some(({ type }) => type === "terminate") ? input.now : record.terminatedAt;
  const next = {
    ...record,
    raise: minimum.value,
    savedCapacity: capacity?.value,
    draining: pruned.value,
    terminatedAt,
    pendingWrite,
    why: current,
  };
  const evidence = {
    instances: group.instanceIds.length,
    busyHosts: hosts.filter((host) => host.busy).length,
    minimum: group.minSize,
  };
  const described = actions.length > 0 ? actions.map(describePoolAction) : undefined;
  const changed = described || current.reason !== record.why.reason;
  return {
    record: next,
    actions,
    note: changed
      ? { event: "PoolChanged", from: record.why.reason, to: current.reason, ...current, evidence, actions: described }
      : undefined,
    requeue: nextRequeue(input, next, actions.length > 0 || pruned.changing),
  };
}
