import { TAGS } from "../../../api/names.ts";
import { AWS } from "../../aws.ts";
import { type Composed, placeholder } from "../../composed.ts";
import { known, Pending, Refusal } from "../../errors.ts";
import { type Fields, textAt, valueAt } from "../../objects.ts";
import { clusterName, providerName } from "../spoke/schema.ts";
import { groupsOfTasks } from "./firewall.ts";
import type { Routing } from "./routing.ts";
import type { Site } from "./site.ts";
import { CONTAINER, keepEarlierRevisions, serviceName, type Task } from "./task.ts";

function capacityProvider({ composer, spec, facts, key }: Site): string {
  const { required, preview } = composer.inputs;
  const [attachment] = required[key("pools")] ?? [];
  const named = spec.pool && providerName(facts.name, spec.pool);
  if (preview && !attachment) return named ?? placeholder(`the first pool of ${facts.name}`);
  const wanted = named ?? textAt(attachment, "spec.forProvider.capacityProviders.0");
  const hasIt = (side: string): boolean => [valueAt(attachment, `${side}.capacityProviders`)].flat().includes(wanted);
  if (attachment && !hasIt("spec.forProvider")) {
    throw new Refusal("spec.pool", `the Spoke ${facts.name} has no pool "${spec.pool}". Choose one that it has.`);
  }
  if (wanted && (preview || hasIt("status.atProvider"))) return wanted;
  throw new Pending(`the Spoke ${facts.name}`);
}

function optInTags({ composer }: Site): Fields {
  return { [TAGS.namespace]: composer.namespace };
}

function serviceFields(site: Site, task: Task, { targetGroup, rule }: Routing, firewall: Composed): Fields {
  const { spec, facts } = site;
  const provider = capacityProvider(site);
  // ECS refuses a target group that no load balancer uses yet.
  rule.awaitReady();
  task.executionPolicy.awaitReady();
  if (!task.definition) throw new Pending("the task definition");
  return {
    cluster: clusterName(facts.name),
    // With a family's name in place of a revision's ARN, every poll would update the service.
    taskDefinition: task.definition.output("arn"),
    capacityProviderStrategy: [{ capacityProvider: provider, weight: 1 }],
    // ECS changes pools only with a deployment.
    forceNewDeployment: true,
    // The provider would undo a rollback at its next poll. A failed rollout stops, and the old tasks serve on.
    deploymentCircuitBreaker: { enable: true, rollback: false },
    healthCheckGracePeriodSeconds: 60,
    loadBalancer: [{ targetGroupArn: targetGroup.output("arn"), containerName: CONTAINER, containerPort: spec.port }],
    networkConfiguration: {
      subnets: facts.subnetIds,
      securityGroups: groupsOfTasks(site, firewall),
      assignPublicIp: false,
    },
    tags: { ...spec.tags, ...optInTags(site) },
  };
}

export function addService(site: Site, task: Task, routing: Routing, firewall: Composed): Composed {
  const { spec, regional, key } = site;
  const service = regional(key("service"), AWS.service, () => serviceFields(site, task, routing, firewall), {
    externalName: serviceName(site),
    initProvider: () => ({ desiredCount: spec.scaling.minTasks }),
  });
  // AWS reports either the ARN or its last part, `family:revision`.
  const moved = known(() => task.definition?.output("arn").endsWith(service.output("taskDefinition")));
  if (!moved) keepEarlierRevisions(site);
  return service;
}

export function addAutoscaling(site: Site, service: Composed, targetGroup: Composed): void {
  const { composer, spec, facts, regional, key } = site;
  const scaled = (): Fields => ({
    serviceNamespace: "ecs",
    scalableDimension: "ecs:service:DesiredCount",
    resourceId: `service/${clusterName(facts.name)}/${service.externalName()}`,
  });
  const target = regional(
    key("scaling-target"),
    AWS.scalingTarget,
    () => ({ ...scaled(), maxCapacity: spec.scaling.maxTasks, tags: optInTags(site) }),
    { initProvider: () => ({ minCapacity: spec.scaling.minTasks }) },
  );
  regional(key("scaling-policy"), AWS.scalingPolicy, () => {
    target.awaitReady();
    const resourceLabel = `${site.loadBalancer.arnSuffix}/${targetGroup.output("arnSuffix")}`;
    return {
      ...scaled(),
      policyType: "TargetTrackingScaling",
      targetTrackingScalingPolicyConfiguration: {
        targetValue: spec.scaling.requestsPerTask,
        predefinedMetricSpecification: { predefinedMetricType: "ALBRequestCountPerTarget", resourceLabel },
      },
    };
  });
  // The scalable target goes first, or its minimum would restart the tasks of a service that is being deleted.
  composer.usage({ by: target, of: service });
}
