import type { AuditNote } from "../../api/audit.ts";
import { findSpoke } from "../../api/config.ts";
import { describeError } from "../../api/errors.ts";
import { digest, groupOfPool, TAGS } from "../../api/names.ts";
import type { GroupView } from "../../api/observed.ts";
import { why } from "../../api/reasons.ts";
import { isInDrainingTag } from "../../api/restore-tags.ts";
import type { PoolRecord } from "../../api/state.ts";
import type { SpokeApis } from "../../aws/apis.ts";
import { describeGroup } from "../../aws/groups.ts";
import { describeHosts, describeProviders, HOSTS_EXAMINED, hostsOccupied } from "../../aws/hosts.ts";
import { serviceNeedingHosts } from "../../aws/launch-type.ts";
import { unansweredWrite } from "../../cycle/pending-writes.ts";
import { sweepAfter, withTimer } from "../../cycle/step.ts";
import { indexes, readClaims } from "../../store/store.ts";
import type { Pass } from "../runtime/pass.ts";
import type { PoolWork } from "../runtime/work.ts";
import { describePoolAction, type PoolAction, poolActionKind } from "./actions.ts";
import { type CapacityRequest, capacityRequestsOf, requestsDigest } from "./capacity-requests.ts";
import { decidePool } from "./decide.ts";

/** In a large pool, the hosts that ebb drains come first. The rest are shuffled, so that none is always left out. */
function inOrderOfExamination({ instanceIds, tags }: GroupView, now: number): string[] {
  if (instanceIds.length <= HOSTS_EXAMINED) return instanceIds;
  return instanceIds
    .map((id) => ({ id, rank: isInDrainingTag(tags[TAGS.draining], id) ? "" : digest([id, now]) }))
    .sort((one, other) => one.rank.localeCompare(other.rank))
    .map(({ id }) => id);
}

/** Subtracts the hosts that a waking service already has, for example because its owner has started its tasks. */
async function stillWanted(
  { ecs }: SpokeApis,
  { cluster, provider, raise }: PoolRecord,
  request: CapacityRequest,
): Promise<CapacityRequest> {
  if (request.wants !== "hosts" || raise?.wakes.includes(request.wake)) return request;
  const occupied = await hostsOccupied(ecs, { cluster, service: request.service });
  return { ...request, hosts: Math.max(0, request.hosts - (occupied[provider] ?? 0)) };
}

function startingRecord(pass: Pass, works: readonly PoolWork[]): PoolRecord | undefined {
  if (pass.record?.kind === "pool") return pass.record;
  const first = works.find((work) => work.member);
  if (!first?.member) return undefined;
  return {
    kind: "pool",
    spoke: first.spoke,
    provider: first.provider,
    cluster: first.member.cluster,
    members: [],
    requestsDigest: "",
    why: why("HostsProvided", "No service here is asleep."),
    draining: {},
    schedule: { requeueAt: pass.hub.clock.now() },
  };
}

async function actOnPool(
  pass: Pass,
  apis: SpokeApis,
  record: PoolRecord,
  group: string,
  actions: PoolAction[],
): Promise<AuditNote[]> {
  const failures: AuditNote[] = [];
  let terminating = true;
  for (const action of actions) {
    // The zones stay balanced only if hosts go in the planned order.
    if (action.type === "terminate" && !terminating) continue;
    pass.assertHeld();
    await poolActionKind(action)
      .perform({ ...apis, cluster: record.cluster, group }, action)
      .catch((error: unknown) => {
        if (action.type === "terminate") terminating = false;
        pass.hub.telemetry.count("ActionsFailed");
        const message = `"${describePoolAction(action)}" failed. ${describeError(error)}`;
        failures.push({ event: "ActionFailed", spoke: record.spoke, ...why("CallFailed", message) });
      });
  }
  return failures;
}

/** Removes a capacity pool's empty hosts while its services sleep, and starts hosts for those that wake. */
export async function poolPass(pass: Pass, works: readonly PoolWork[]): Promise<PoolRecord | undefined> {
  const { clock, store, config } = pass.hub;
  const start = startingRecord(pass, works);
  const spokeConfig = start && findSpoke(config, start.spoke);
  if (!start || !spokeConfig) return undefined;
  const { spoke, provider, cluster } = start;
  const apis = pass.hub.access(spokeConfig);
  const reminder = { type: "pool", spoke, provider, trigger: "timer" } as const;

  const candidates = new Set([...start.members, ...works.flatMap((work) => work.member?.claim ?? [])]);
  const readRequests = async (): Promise<CapacityRequest[]> =>
    (await readClaims(store, [...candidates])).flatMap((claim) => capacityRequestsOf(claim, spoke, provider));
  const [requests, [view]] = await Promise.all([readRequests(), describeProviders(apis.ecs, [provider])]);
  const record = {
    ...start,
    members: [...new Set(requests.map((request) => request.claim))],
    requestsDigest: requestsDigest(requests),
  };
  const group = view?.groupName ? await describeGroup(apis.autoScaling, view.groupName) : undefined;
  if (!view || !group)
    return {
      ...record,
      raise: undefined,
      savedCapacity: undefined,
      draining: {},
      pendingWrite: undefined,
      schedule: await pass.schedule([], reminder),
    };
  if (start.members.length === 0 && requests.length > 0)
    await store.join(indexes.group(spoke, group.name), provider, 0);

  const unmanaged = groupOfPool(provider) !== undefined;
  const marked = group.tags[TAGS.draining] ?? group.tags[TAGS.desiredCapacity];
  const hostsMatter = requests.length > 0 || Object.keys(record.draining).length > 0 || marked;
  const hosts = hostsMatter ? await describeHosts(apis.ecs, cluster, inOrderOfExamination(group, clock.now())) : [];
  const allAsleep = requests.length > 0 && requests.every(({ wants }) => wants === "rest");
  const neededBy = unmanaged && allAsleep ? await serviceNeedingHosts(apis.ecs, cluster) : undefined;
  const anyBusy = !unmanaged && hosts.some((host) => host.busy);
  const wanted = anyBusy ? await Promise.all(requests.map((request) => stillWanted(apis, record, request))) : requests;
  // The record that explained this tag is lost, and its last pass may be draining hosts that the tag does not name yet.
  if (!pass.record && marked) record.pendingWrite = unansweredWrite(clock.now());
  const decision = decidePool({ record, requests: wanted, provider: view, group, hosts, neededBy, now: clock.now() });
  // Reading the hosts can take long enough for a wake to begin, and draining would stop its first task.
  const drains = decision.actions.some(({ type }) => type === "drain");
  if (drains && requestsDigest(await readRequests()) !== record.requestsDigest)
    return { ...record, schedule: await pass.schedule([withTimer(clock.now())], reminder) };
  // Without managed scaling, nothing else makes up for a write that lands late.
  const risky = decision.actions.some((action) => unmanaged || poolActionKind(action).needsUndo);
  const pendingWrite = risky ? unansweredWrite(clock.now()) : decision.record.pendingWrite;
  const intent = { ...decision.record, pendingWrite, schedule: { ...record.schedule, requeueAt: clock.now() } };
  if (decision.note) await pass.commit(intent, [{ ...decision.note, spoke }]);

  const failures = await actOnPool(pass, apis, intent, group.name, decision.actions);
  if (failures.length > 0) await pass.commit(intent, failures);
  const requeue = failures.length > 0 ? sweepAfter(clock.now()) : decision.requeue;
  return {
    ...(failures.length > 0 ? intent : decision.record),
    schedule: await pass.schedule(requeue ? [requeue] : [], reminder),
  };
}
