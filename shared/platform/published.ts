import type { Config, Operations, SpokeConfig } from "../api/config.ts";
import { PREFERRED_PRIORITIES } from "../api/config.ts";
import { networkSchema } from "../api/config-network.ts";
import { type CloudAccount, cloudAccounts, type PlatformConfig } from "../api/config-platform.ts";
import { defaultNamespaces, type Tenancy } from "../api/config-tenancy.ts";
import { partitionOf } from "../api/names.ts";
import { WORKLOAD_BOUNDARY } from "./aws.ts";
import { ENVIRONMENT_CONFIG, type Environment, PLATFORM_CONFIG } from "./environment.ts";
import type { KubeObject } from "./objects.ts";
import { EVERY_SPOKE, type IsolationFacts, type LoadBalancerFacts, type SpokeFacts } from "./spoke-facts.ts";

const { apiVersion, kind } = ENVIRONMENT_CONFIG;

/** What AWS assigned when a spoke's stacks were deployed. */
export interface Assigned {
  vpcId: string;
  subnetIds: string[];
  wakerSecurityGroupId: string;
  isolation: Omit<IsolationFacts, "taskPorts" | "endpoints"> | undefined;
  loadBalancer(name: string): Omit<LoadBalancerFacts, "name" | "internal" | "certificates" | "hostNames">;
}

export function providerConfigName({ cloud, id }: Pick<CloudAccount, "cloud" | "id">): string {
  return `${cloud}-${id}`;
}

/** Every AWS account in which the providers work, with the regions that they work in. */
export function awsAccounts(platform: PlatformConfig, spokes: SpokeConfig[]): Map<string, string[]> {
  const uses = [
    ...spokes.map(({ account, region }) => ({ account, regions: [region] })),
    ...platform.aws,
    ...platform.zones.map(({ account }) => ({ account, regions: [] })),
  ];
  const accounts = new Map<string, string[]>();
  for (const { account, regions } of uses) {
    accounts.set(account, [...new Set([...(accounts.get(account) ?? []), ...regions])]);
  }
  return accounts;
}

export function environmentOf({ hub, spokes }: Config, platform: PlatformConfig): Environment {
  const accounts = cloudAccounts(platform).map((account) => ({
    ...account,
    providerConfig: providerConfigName(account),
  }));
  const boundaries = [...awsAccounts(platform, spokes).keys()].map((id) => [
    providerConfigName({ cloud: "aws", id }),
    `arn:${partitionOf(hub.region)}:iam::${id}:policy/${WORKLOAD_BOUNDARY}`,
  ]);
  // Images need no limit while every spoke admits the same one namespace.
  const repositories = platform.repositories ?? (defaultNamespaces({ spokes, platform }).length > 0 ? undefined : []);
  return { accounts, roleBoundaries: Object.fromEntries(boundaries), repositories };
}

export function factsOf(
  { spokes, platform, operations }: Tenancy & { operations: Operations },
  spoke: SpokeConfig,
  { loadBalancer, isolation, ...network }: Assigned,
): SpokeFacts {
  const byDefault = defaultNamespaces({ spokes, platform });
  const {
    name,
    account,
    region,
    residency = region,
    namespaces = byDefault,
    rulePriorities = PREFERRED_PRIORITIES,
  } = spoke;
  const { taskPorts, endpoints } = spoke.network ?? networkSchema.parse({});
  const inAccount = (id: string): string => providerConfigName({ cloud: "aws", id });
  return {
    ...{ name, account, region, residency, namespaces, rulePriorities, ...network },
    providerConfig: inAccount(account),
    isolation: isolation && { ...isolation, taskPorts, endpoints },
    loadBalancers: spoke.loadBalancers.flatMap(({ name: balancer, create }) => {
      if (!create) return [];
      const { internal, certificates, hostNames } = create;
      return [{ name: balancer, internal, certificates, ...(hostNames && { hostNames }), ...loadBalancer(balancer) }];
    }),
    zones: platform.zones.map(({ account: owner, ...zone }) => ({
      ...zone,
      namespaces: zone.namespaces ?? byDefault,
      providerConfig: inAccount(owner),
    })),
    originHosts: spoke.loadBalancers.flatMap(({ origin }) => (origin ? [new URL(origin).hostname] : [])),
    logRetentionDays: operations.logRetentionDays,
  };
}

export function platformEnvironmentConfig(data: Environment): KubeObject {
  return { apiVersion, kind, metadata: { name: PLATFORM_CONFIG }, data };
}

export function spokeEnvironmentConfig(data: SpokeFacts): KubeObject {
  return { apiVersion, kind, metadata: { name: `ebb-spoke-${data.name}`, labels: EVERY_SPOKE }, data };
}
