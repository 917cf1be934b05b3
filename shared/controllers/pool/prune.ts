import { TAGS } from "../../api/names.ts";
import type { HostView } from "../../api/observed.ts";
import { drainingTag } from "../../api/restore-tags.ts";
import type { PoolRecord } from "../../api/state.ts";
import { MINUTE, SECOND } from "../../api/time.ts";
import { LATE_WRITE_MS, STALE_READ_MS } from "../../cycle/timing.ts";
import { type FieldPlan, type PoolAction, type PoolInput, removeTag } from "./actions.ts";
import { inBalancedOrder, removable } from "./guards.ts";

// ECS may place a task just before it learns that the host is draining.
export const DRAIN_SETTLE_MS = 10 * SECOND;
// A new host is empty because its task is still on the way.
const NEW_HOST_MS = 2 * MINUTE;
const HOSTS_PER_PASS = 20;

export interface Pruning extends FieldPlan<PoolRecord["draining"]> {
  changing: boolean;
  /** Why some empty hosts stay. */
  kept: string | undefined;
}

/** Drains empty hosts, and terminates those that are still empty a moment later. */
export function prune(input: PoolInput): Pruning {
  const { record, requests, group, hosts, now } = input;
  const allAsleep = requests.length > 0 && requests.every((request) => request.wants === "rest");
  const drainedAt = (host: HostView): number | undefined => record.draining[host.arn];
  const ours = hosts.filter((host) => drainedAt(host) !== undefined);
  const spare = allAsleep ? Math.min(HOSTS_PER_PASS, Math.max(0, group.instanceIds.length - group.minSize)) : 0;
  const fresh = hosts.filter(
    (host) => !ours.includes(host) && !host.draining && now >= host.registeredAt + NEW_HOST_MS,
  );
  const empty = spare > 0 ? [...ours, ...fresh].filter((host) => !host.busy && !host.unexamined) : [];
  const { hosts: free, kept } = removable(empty, input);
  const leaving = free.slice(0, spare);

  const toDrain = leaving.filter((host) => !host.draining);
  const settled = leaving.filter((host) => host.draining && now >= (drainedAt(host) ?? now) + DRAIN_SETTLE_MS);
  const toTerminate = inBalancedOrder(settled, group);
  const staying = ours.filter((host) => host.draining && !leaving.includes(host));
  // A stale read still shows a host that is terminating, and ECS would place a task on it.
  const toReactivate = staying.filter((host) => host.busy || now >= (record.terminatedAt ?? 0) + STALE_READ_MS);
  // A drain that lands late would stop the tasks of a host that is back in use, so it is remembered for that long.
  const remembered = ours.filter((host) => host.draining || now < (drainedAt(host) ?? 0) + LATE_WRITE_MS);
  const times = [...remembered.map((host) => [host.arn, drainedAt(host)]), ...toDrain.map((host) => [host.arn, now])];
  // A listing of several pages can miss a host while others leave. If that were forgotten, it would drain for ever.
  const listed = new Set(hosts.flatMap((host) => [host.arn, host.instanceId]));
  if (group.instanceIds.some((id) => !listed.has(id)))
    times.push(...Object.entries(record.draining).filter(([arn, at]) => !listed.has(arn) && now < at + LATE_WRITE_MS));
  const lastDrainAt = Math.max(0, ...ours.map((host) => drainedAt(host) ?? 0));
  const changing = leaving.length + staying.length > 0;
  const tag = drainingTag([...leaving, ...remembered].map((host) => host.instanceId));
  return {
    value: Object.fromEntries(times),
    changing,
    kept,
    actions: [
      ...(toReactivate.length > 0 ? [{ type: "reactivate", hosts: toReactivate } as const] : []),
      ...(toDrain.length > 0 ? [{ type: "drain", hosts: toDrain, tag } as const] : []),
      // If the group is above its desired capacity, a decrement would make it terminate another host as well.
      ...toTerminate.map((host, index): PoolAction => ({ type: "terminate", host, decrement: index >= group.surplus })),
      ...(changing ? [] : removeTag(TAGS.draining, lastDrainAt, input)),
    ],
  };
}
