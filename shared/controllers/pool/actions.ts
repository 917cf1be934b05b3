import { TAGS } from "../../api/names.ts";
import type { GroupView, HostView, ProviderView } from "../../api/observed.ts";
import { capacityTag, type Raise } from "../../api/restore-tags.ts";
import type { PoolRecord } from "../../api/state.ts";
import type { SpokeApis } from "../../aws/apis.ts";
import { markGroup, raiseMinimum, setDesiredCapacity, setMinimum, terminateHost } from "../../aws/groups.ts";
import { setHostStatus } from "../../aws/hosts.ts";
import { LATE_RETRY_MS } from "../../cycle/timing.ts";
import type { CapacityRequest } from "./capacity-requests.ts";

export type PoolAction =
  | { type: "raiseMinimum"; raise: Raise }
  | { type: "lowerMinimum"; to: number }
  | { type: "saveCapacity"; desired: number }
  | { type: "restoreCapacity"; to: number }
  | { type: "removeTag"; tag: string }
  | { type: "drain"; hosts: HostView[]; tag: string }
  | { type: "reactivate"; hosts: HostView[] }
  | { type: "terminate"; host: HostView; decrement: boolean };

export interface PoolInput {
  record: PoolRecord;
  requests: readonly CapacityRequest[];
  provider: ProviderView;
  group: GroupView;
  hosts: readonly HostView[];
  /** For a group with no capacity provider: a service of the cluster that wants tasks on such hosts. */
  neededBy?: string;
  now: number;
}

/** The next value of one field of the record, and the actions that go with it. */
export interface FieldPlan<Value> {
  value: Value;
  actions: PoolAction[];
}

/** The group and the cluster that an action changes. */
interface PoolIo extends Pick<SpokeApis, "ecs" | "autoScaling"> {
  cluster: string;
  group: string;
}

interface ActionKind<Action> {
  /** The words for the audit trail. */
  describe(action: Action): string;
  perform(io: PoolIo, action: Action): Promise<void>;
  /** If this write goes unanswered, it may land later and would then have to be undone. */
  needsUndo?: true;
}

const ids = (hosts: HostView[]): string => hosts.map((host) => host.instanceId).join(", ");
const arns = (hosts: HostView[]): string[] => hosts.map((host) => host.arn);

const ACTIONS: { [Type in PoolAction["type"]]: ActionKind<Extract<PoolAction, { type: Type }>> } = {
  raiseMinimum: {
    describe: ({ raise }) => `Raise the group's minimum to ${raise.to}`,
    perform: ({ autoScaling, group }, { raise }) => raiseMinimum(autoScaling, group, raise),
    needsUndo: true,
  },
  lowerMinimum: {
    describe: ({ to }) => `Put the group's minimum back to ${to}`,
    perform: ({ autoScaling, group }, { to }) => setMinimum(autoScaling, group, to),
  },
  saveCapacity: {
    describe: ({ desired }) => `Record the group's desired capacity of ${desired} in its tag`,
    perform: ({ autoScaling, group, cluster }, { desired }) =>
      markGroup(autoScaling, group, TAGS.desiredCapacity, capacityTag({ desired, cluster })),
  },
  restoreCapacity: {
    describe: ({ to }) => `Put the group's desired capacity back to ${to}`,
    perform: ({ autoScaling, group }, { to }) => setDesiredCapacity(autoScaling, group, to),
  },
  removeTag: {
    describe: ({ tag }) => `Remove the group's tag ${tag}`,
    perform: ({ autoScaling, group }, { tag }) => markGroup(autoScaling, group, tag),
  },
  drain: {
    describe: ({ hosts }) => `Set ${ids(hosts)} to DRAINING`,
    async perform({ autoScaling, group, ecs, cluster }, { hosts, tag }) {
      await markGroup(autoScaling, group, TAGS.draining, tag);
      await setHostStatus(ecs, cluster, arns(hosts), "DRAINING");
    },
    needsUndo: true,
  },
  reactivate: {
    describe: ({ hosts }) => `Set ${ids(hosts)} back to ACTIVE`,
    perform: ({ ecs, cluster }, { hosts }) => setHostStatus(ecs, cluster, arns(hosts), "ACTIVE"),
  },
  terminate: {
    // `ebb savings` reads these words.
    describe: ({ host }) => `Terminate ${host.instanceId}${host.instanceType ? ` (${host.instanceType})` : ""}`,
    perform: ({ autoScaling }, { host, decrement }) => terminateHost(autoScaling, host.instanceId, decrement),
  },
};

export function poolActionKind(action: PoolAction): ActionKind<PoolAction> {
  return ACTIONS[action.type];
}

export function describePoolAction(action: PoolAction): string {
  return poolActionKind(action).describe(action);
}

/** A tag is removed only once reads must show the write that it records, and that write can no longer land late. */
export function removeTag(tag: string, writtenAt: number, { record, group, now }: PoolInput): PoolAction[] {
  const settled = now >= Math.max(writtenAt + LATE_RETRY_MS, record.pendingWrite?.mayLandUntil ?? 0);
  return group.tags[tag] && settled ? [{ type: "removeTag", tag }] : [];
}
