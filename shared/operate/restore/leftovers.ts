import { errorName } from "../../api/errors.ts";
import { restoreRecordFrom } from "../../api/format-1-tags.ts";
import { ALARM_PREFIX, type ServiceName, TAGS } from "../../api/names.ts";
import {
  DEFAULT_PRIORITY,
  isHealthyTask,
  type RuleView,
  type ScalingView,
  type ServiceView,
} from "../../api/observed.ts";
import type { RestoreParameter, RestoreRecord } from "../../api/restore-record.ts";
import type { Tags, WakerIdentity } from "../../api/restore-tags.ts";
import { type AlarmDefinition, listAlarms } from "../../aws/alarm-definitions.ts";
import type { Elb, SpokeApis } from "../../aws/apis.ts";
import { isDenial, noneIfDenied } from "../../aws/failures.ts";
import { type MarkedGroup, markedGroups } from "../../aws/groups.ts";
import { stillDraining } from "../../aws/hosts.ts";
import { describeListeners, describeTags } from "../../aws/load-balancers.ts";
import { listRestoreParameters } from "../../aws/restore-parameters.ts";
import { describeRules } from "../../aws/rules.ts";
import { describeScalingTargets, resourceId } from "../../aws/scaling.ts";
import { describeServices } from "../../aws/services.ts";
import { describeTargets } from "../../aws/target-groups.ts";
import { identifyWakerGroups, listWakerGroups } from "../../aws/waker-groups.ts";
import type { HubService } from "./hub-view.ts";
import { ownerHasStopped, type StopRecords } from "./untagged.ts";

const OWN_ALARM = new RegExp(`^${ALARM_PREFIX}[^/]+/[^/]+/[0-9a-f]{8}/[a-z-]+$`);

export type RestoreApis = Omit<SpokeApis, "route53" | "accelerators" | "waf"> & { wakerStore: StopRecords };

export interface LeftoverGroup extends WakerIdentity {
  arn: string;
  tags: Tags;
  /** ebb's rules that lead to it. */
  rules: RuleView[];
  /** Rules that somebody else has pointed at it. */
  foreignRules: RuleView[];
  /** Whether the application's group has a healthy target. It is read only while a rule is in front. */
  appIsHealthy: boolean;
}

export interface LeftoverService extends ServiceName {
  groups: LeftoverGroup[];
  parameters: RestoreParameter[];
  record: RestoreRecord;
  hub: HubService[];
  view: ServiceView | undefined;
  scaling: ScalingView | undefined;
  /** It is at zero because its owner wants it so. */
  stopped: boolean;
}

/** `usedBy` are the composite alarms that keep it from being deleted. */
export type LeftoverAlarm = AlarmDefinition & { usedBy: string[] };

/** All that ebb has made or changed in one spoke. */
export interface Leftovers {
  services: LeftoverService[];
  alarms: LeftoverAlarm[];
  pools: MarkedGroup[];
  hosts: { cluster: string; arns: string[] }[];
}

/** A rule is ebb's only if it has the claim's tag too. */
async function wakerGroups(elb: Elb): Promise<LeftoverGroup[]> {
  const own = await identifyWakerGroups(elb, await listWakerGroups(elb));
  const all: RuleView[] = [];
  for (const arn of new Set(own.flatMap((group) => group.loadBalancerArns))) {
    for (const listener of await describeListeners(elb, arn)) all.push(...(await describeRules(elb, listener.arn)));
  }
  const leading = all.filter((rule) => own.some(({ arn }) => rule.groups.includes(arn)));
  const numbered = leading.filter((rule) => rule.priority !== DEFAULT_PRIORITY && rule.groups.length === 1);
  const ruleArns = numbered.map(({ arn }) => arn);
  const ruleTags = await describeTags(elb, ruleArns);

  const groups: LeftoverGroup[] = [];
  for (const { arn, identity, tags } of own) {
    const here = leading.filter((rule) => rule.groups.includes(arn));
    const rules = here.filter((rule) => ruleTags.get(rule.arn)?.[TAGS.claim] === identity.claim);
    const foreignRules = here.filter((rule) => !rules.includes(rule));
    const appIsHealthy = rules.length > 0 && (await describeTargets(elb, identity.appGroupArn)).some(isHealthyTask);
    groups.push({ ...identity, arn, tags, rules, foreignRules, appIsHealthy });
  }
  return groups;
}

/** The waker's table is gone, or the spoke's stack is of a release that recorded no stop in it. */
function noRecords(error: unknown): false {
  if (isDenial(error) || errorName(error) === "ResourceNotFoundException") return false;
  throw error;
}

async function readServices(apis: RestoreApis, hubServices: HubService[]): Promise<LeftoverService[]> {
  const allGroups = await wakerGroups(apis.elb);
  const allParameters = await listRestoreParameters(apis.ssm).catch(noneIfDenied);
  const names = [
    ...new Map([...allGroups, ...allParameters, ...hubServices].map((each) => [resourceId(each), each])).values(),
  ];
  const scalings = await describeScalingTargets(apis.appScaling, names);
  const services: LeftoverService[] = [];
  for (const cluster of new Set(names.map((name) => name.cluster))) {
    const local = names.filter((name) => name.cluster === cluster).map((name) => name.service);
    const views = await describeServices(apis.ecs, cluster, local);
    for (const service of local) {
      const name = { cluster, service };
      const isOwn = (each: ServiceName): boolean => each.service === service && each.cluster === cluster;
      const groups = allGroups.filter(isOwn);
      const parameters = allParameters.filter(isOwn);
      const view = views.get(service);
      const scaling = scalings.get(resourceId(name));
      const stopped =
        view?.desiredCount === 0 &&
        (await ownerHasStopped(apis.wakerStore, name, [...groups, ...view.groups], scaling).catch(noRecords));
      const record = restoreRecordFrom(parameters, groups);
      services.push({ ...name, groups, parameters, record, hub: hubServices.filter(isOwn), view, scaling, stopped });
    }
  }
  return services;
}

function ownAlarms(all: AlarmDefinition[]): LeftoverAlarm[] {
  const composites = all.filter(({ uses }) => uses.length > 0);
  return all
    .filter(({ name, description }) => OWN_ALARM.test(name) && description.includes("Managed by ebb"))
    .map((alarm) => ({
      ...alarm,
      usedBy: composites.filter(({ uses }) => uses.includes(alarm.name)).map(({ name }) => name),
    }));
}

/** The spoke alone is enough. The hub's records, where there are any, add what the spoke has lost. */
export async function readLeftovers(apis: RestoreApis, hub: HubService[]): Promise<Leftovers> {
  const [services, alarms, pools] = await Promise.all([
    readServices(apis, hub),
    listAlarms(apis.cloudWatch),
    markedGroups(apis.autoScaling),
  ]);
  const tags = pools.flatMap(({ draining }) => draining ?? []);
  const named = [...services.filter(({ view }) => view), ...pools.flatMap(({ emptied }) => emptied ?? [])];
  const clusters = new Set(tags.length > 0 ? named.map(({ cluster }) => cluster) : []);
  const hosts = await Promise.all(
    [...clusters].map(async (cluster) => ({ cluster, arns: await stillDraining(apis.ecs, cluster, tags) })),
  );
  return { services, alarms: ownAlarms(alarms), pools, hosts: hosts.filter(({ arns }) => arns.length > 0) };
}
