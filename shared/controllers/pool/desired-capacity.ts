// A group with no capacity provider. Only ebb starts its hosts again, so they go together or not at all.

import { TAGS } from "../../api/names.ts";
import { type Why, why } from "../../api/reasons.ts";
import { capacityFromTags, capacityToRestore } from "../../api/restore-tags.ts";
import type { PoolRecord } from "../../api/state.ts";
import { mayLand } from "../../cycle/pending-writes.ts";
import { LATE_RETRY_MS } from "../../cycle/timing.ts";
import { type FieldPlan, type PoolInput, removeTag } from "./actions.ts";

type Saved = NonNullable<PoolRecord["savedCapacity"]>;

export interface CapacityPlan extends FieldPlan<Saved | undefined> {
  hostsMayGo?: boolean;
  /** Why they stay. */
  status?: Why;
}

/** The tag outlives the table, and the record outlives a tool that removes the tags that it does not know. */
function savedCapacity({ record: { savedCapacity: saved }, group, now }: PoolInput): Saved | undefined {
  const tagged = capacityFromTags(group.tags);
  return tagged ? { at: now, ...saved, desired: Math.max(tagged.desired, saved?.desired ?? 0) } : saved;
}

function save(saved: Saved | undefined, { record, group, hosts, now }: PoolInput): CapacityPlan {
  const busy = hosts.some((host) => host.busy);
  if (!saved && (busy || group.desired === 0)) return { value: undefined, actions: [] };

  const pending = mayLand(record.pendingWrite, now);
  // Until then, a rise may be the last wake's own write.
  const settled = saved && !pending && now >= saved.at + LATE_RETRY_MS;
  const lowest = settled ? Math.min(saved.lowest ?? group.desired, group.desired) : group.desired;
  if (saved && group.desired > lowest) {
    const message = `Somebody has raised the group's desired capacity to ${group.desired}, so its hosts stay until the next sleep.`;
    return { value: saved, actions: [], status: why("HostsKept", message) };
  }
  const desired = Math.max(saved?.desired ?? 0, group.desired);
  if (!saved || capacityFromTags(group.tags)?.desired !== desired)
    return { value: { desired, lowest, at: now }, actions: [{ type: "saveCapacity", desired }] };
  // The write that may still land could be the removal of the tag.
  return { value: { ...saved, lowest }, actions: [], hostsMayGo: !busy && !pending };
}

function restore(saved: Saved, input: PoolInput): CapacityPlan {
  const { record, group, hosts, now } = input;
  const { desired, lowest = Number.POSITIVE_INFINITY } = saved;
  const untagged = !group.tags[TAGS.desiredCapacity] && !mayLand(record.pendingWrite, now);
  // `ebb restore` has been here, and the capacity has been the owner's since.
  if (untagged && group.desired > lowest) return { value: undefined, actions: [] };
  const to = capacityToRestore(desired, group);
  if (to) return { value: { desired, at: now }, actions: [{ type: "restoreCapacity", to }] };

  // A termination that lands late, or that reads do not show yet, lowers the capacity again.
  const at = Math.max(saved.at, record.terminatedAt ?? 0);
  const over = untagged && now >= at + LATE_RETRY_MS;
  // Until a host has joined the cluster, discovery finds the group only by the tag.
  const joined = hosts.length > 0 || group.desired === 0;
  return {
    value: over ? undefined : { desired, at },
    actions: joined ? removeTag(TAGS.desiredCapacity, at, input) : [],
  };
}

/** Saves the group's desired capacity before its hosts go, and puts it back as soon as any service needs one. */
export function keepDesiredCapacity(input: PoolInput): CapacityPlan {
  const { requests, neededBy } = input;
  const saved = savedCapacity(input);
  if (!neededBy && requests.length > 0 && requests.every(({ wants }) => wants === "rest")) return save(saved, input);
  const status = neededBy ? why("HostsInUse", `Every host stays while ${neededBy} is awake.`) : undefined;
  return { ...(saved ? restore(saved, input) : { value: undefined, actions: [] }), status };
}
