import { claimId } from "../../api/claim.ts";
import type { SpokeConfig } from "../../api/config.ts";
import { groupPool, POOL_MARKS } from "../../api/names.ts";
import type { GroupView } from "../../api/observed.ts";
import type { Why } from "../../api/reasons.ts";
import { why } from "../../api/reasons.ts";
import { RESTORE_PATH } from "../../api/restore-record.ts";
import type { Discovery } from "../../api/state.ts";
import { describeGroup } from "../../aws/groups.ts";
import { describeProviders, exposedHost } from "../../aws/hosts.ts";
import { clusterGroups, hostInUse } from "../../aws/launch-type.ts";
import { scalingGoal, scalingTags } from "../../aws/scaling.ts";
import { hasHealthCheck } from "../../aws/tasks.ts";
import type { DiscoveryRequest } from "../../store/spoke-access.ts";
import { launchTypeFindings, namespaceTagFinding, poolFindings } from "./findings.ts";
import { readRestoreRecord } from "./restore-record.ts";

type Pools = Pick<Discovery, "pools" | "raisedPools" | "findings">;

function isMarked(group: GroupView | undefined): boolean {
  return POOL_MARKS.some((key) => group?.tags[key]);
}

async function findGroups({ apis, state, service }: DiscoveryRequest): Promise<Pools> {
  const { groups, otherHosts } = await clusterGroups(apis, state.cluster);
  const outside = service?.desiredCount ? await hostInUse(apis.ecs, state, otherHosts) : undefined;
  const names = (some: GroupView[]): string[] => some.map(({ name }) => groupPool(name));
  return {
    pools: names(groups),
    raisedPools: names(groups.filter(isMarked)),
    findings: launchTypeFindings(groups, outside),
  };
}

async function findPools({ apis, state, service }: DiscoveryRequest): Promise<Pools> {
  const found: Pools = { pools: [], findings: [] };
  for (const provider of await describeProviders(apis.ecs, service?.providers ?? [])) {
    if (!provider.groupName) continue;
    found.pools.push(provider.name);
    const group = await describeGroup(apis.autoScaling, provider.groupName);
    // A service with no task has no host left to empty.
    const exposed = service?.desiredCount ? await exposedHost(apis.ecs, state, group) : undefined;
    found.findings.push(...poolFindings(provider, group, exposed));
    if (isMarked(group)) found.raisedPools = [...(found.raisedPools ?? []), provider.name];
  }
  return found;
}

async function scalingFinding({ apis, claim, scaling }: DiscoveryRequest): Promise<Why[]> {
  if (!scaling) return [];
  const tags = scaling.arn ? await scalingTags(apis.appScaling, scaling.arn) : {};
  const finding = namespaceTagFinding(`scalable target ${scaling.arn ?? ""}`.trim(), tags, claim.metadata.namespace);
  return finding ? [finding] : [];
}

function outdatedSpoke({ name }: SpokeConfig): Why {
  const cause = `The spoke's role may not read ${RESTORE_PATH} in Parameter Store, where ebb records what to restore.`;
  return why("SpokeOutdated", `${cause} Deploy the stack ebb-spoke-${name} from the hub's release.`);
}

export async function discoverCapacity(
  request: DiscoveryRequest,
): Promise<Pools & Pick<Discovery, "scalingGoal" | "restoreRecord" | "healthChecked">> {
  const { apis, config, claim, state, scaling, service } = request;
  const [pools, untagged, goal, restoreRecord, healthChecked] = await Promise.all([
    service?.launchType === "EC2" ? findGroups(request) : findPools(request),
    scalingFinding(request),
    scaling && scalingGoal(apis.appScaling, state),
    readRestoreRecord(apis.ssm, claimId(claim), state),
    service?.taskDefinition && service.groups.length === 0
      ? hasHealthCheck(apis.ecs, service.taskDefinition)
      : undefined,
  ]);
  // A dry run writes no record.
  const outdated = restoreRecord?.denied && claim.spec.mode !== "Observe" ? [outdatedSpoke(config)] : [];
  return {
    ...pools,
    scalingGoal: goal,
    restoreRecord,
    healthChecked,
    findings: [...pools.findings, ...untagged, ...outdated],
  };
}
