import type { PriorityRange } from "../../../api/config.ts";
import { digest, TAGS } from "../../../api/names.ts";
import { AWS } from "../../aws.ts";
import type { Composed } from "../../composed.ts";
import { Refusal } from "../../errors.ts";
import { clusterProviderConfig, managedBy } from "../../managed.ts";
import { conditionOf, type Fields, type KubeObject, textAt } from "../../objects.ts";
import { SPOKE_LABEL } from "../../spoke-facts.ts";
import type { Site } from "./site.ts";

const HIGHEST = 50_000;

export function priorityOf(rule: KubeObject): number {
  return Number(textAt(rule, "spec.forProvider.priority"));
}

/** AWS refuses a priority that another service picked at the same time, or that a rule unknown to ebb already has. */
function lostItsPriority(rule: KubeObject): boolean {
  const message = conditionOf(rule, "Synced")?.message ?? "";
  return message.includes("PriorityInUse") && new RegExp(`'${priorityOf(rule)}'`).test(message);
}

interface Choice {
  /** Spreads services over the numbers, so that two created together rarely meet. */
  seed: string;
  own: KubeObject | undefined;
  /** The other services' rules on the listener. */
  others: KubeObject[];
  reserved: PriorityRange[];
}

/** A free priority outside ebb's reserved ranges and after the first of them, so that the waker's rule can come before it. */
export function choosePriority({ seed, own, others, reserved }: Choice): number | undefined {
  const firstReserved = Math.min(...reserved.map(({ to }) => to));
  const usable = (priority: number): boolean =>
    priority > firstReserved && !reserved.some(({ from, to }) => from <= priority && priority <= to);
  if (own && usable(priorityOf(own)) && !lostItsPriority(own)) return priorityOf(own);

  const taken = new Set(others.map(priorityOf));
  const start = own ? priorityOf(own) : Number.parseInt(digest(seed, 8), 16);
  for (let step = 0; step < HIGHEST; step++) {
    const priority = 1 + ((start + step) % HIGHEST);
    if (usable(priority) && !taken.has(priority)) return priority;
  }
  return undefined;
}

export interface Routing {
  targetGroup: Composed;
  rule: Composed;
}

export const HOST_LABEL = "ebb.dev/host";

function hostOf(rule: KubeObject): string | undefined {
  return textAt(rule, "spec.forProvider.condition.0.hostHeader.values.0");
}

function otherRules({ composer, key }: Site): KubeObject[] {
  const name = composer.objectName(key("rule"));
  const all = composer.inputs.required[key("rules")] ?? [];
  return all.filter(({ metadata }) => metadata.namespace !== composer.namespace || metadata.name !== name);
}

/** A second rule for a host could take its requests. Of two that appeared together, the older stays. */
function checkHost({ spec: { host }, facts, composer }: Site, own: KubeObject | undefined, others: KubeObject[]): void {
  const age = ({ metadata }: KubeObject): string =>
    `${metadata.creationTimestamp} ${metadata.namespace}/${metadata.name}`;
  const yields = (rival: KubeObject): boolean => !own || hostOf(own) !== host || age(rival) < age(own);
  const elsewhere = composer.inputs.required.host?.filter(({ metadata }) => metadata.namespace !== composer.namespace);
  const rival = [...others, ...(elsewhere ?? [])].find((other) => hostOf(other) === host && yields(other));
  if (!rival) return;
  const owner = `a service in the namespace ${rival.metadata.namespace}`;
  const spoke = rival.metadata.labels?.[SPOKE_LABEL] ?? facts.name;
  throw new Refusal("spec.host", `"${host}" already belongs to ${owner}, in "${spoke}". Choose another.`);
}

function priorityFor(site: Site): number {
  const { composer, facts, loadBalancer, key } = site;
  const own = composer.inputs.observed[key("rule")]?.object;
  const rules = otherRules(site);
  checkHost(site, own, rules);
  const others = rules.filter((rule) => textAt(rule, "spec.forProvider.listenerArn") === loadBalancer.listenerArn);
  const seed = `${composer.namespace}/${composer.name}`;
  const priority = choosePriority({ seed, own, others, reserved: facts.rulePriorities });
  if (priority !== undefined) return priority;
  throw new Refusal("spec.spokes", `"${facts.name}" has no free rule priority. Narrow its rulePriorities in ebb.yaml.`);
}

function targetGroupFields({ composer, spec, facts }: Site): Fields {
  return {
    // The prefix keeps a namespace such as `ebb` or `internal` from making a name that is reserved.
    name: `app-${composer.cloudName(facts.name, 28)}`,
    vpcId: facts.vpcId,
    targetType: "ip",
    protocol: "HTTP",
    // ECS registers each task with its own port. Changing this one would need a new group.
    port: 80,
    deregistrationDelay: "30",
    // A wake ends when a target is healthy, so the check is frequent.
    healthCheck: { path: spec.healthPath, interval: 10, timeout: 5, healthyThreshold: 2, unhealthyThreshold: 3 },
    tags: { [TAGS.join]: "true" },
  };
}

export function addRouting(site: Site): Routing {
  const { composer, spec, facts, loadBalancer, regional, key } = site;
  const priority = priorityFor(site);
  const targetGroup = regional(key("target-group"), AWS.targetGroup, () => targetGroupFields(site));
  const fields = (): Fields => ({
    listenerArn: loadBalancer.listenerArn,
    priority,
    condition: [{ hostHeader: { values: [spec.host] } }],
    // AWS would add the order, and the list would then never match.
    action: [{ type: "forward", order: 1, targetGroupArn: targetGroup.output("arn") }],
  });
  const rule = regional(key("rule"), AWS.listenerRule, fields, {
    labels: { [SPOKE_LABEL]: facts.name, [HOST_LABEL]: digest(spec.host) },
  });
  composer.usage({ by: rule, of: targetGroup });
  return { targetGroup, rule };
}

export function addRecord({ composer, spec, facts, loadBalancer, zone, key }: Site, service: Composed): Composed {
  const inZone = managedBy(composer, clusterProviderConfig(zone));
  // A record cannot be renamed, so another name is another resource.
  return inZone(key(`record/${digest([spec.host, zone.id], 8)}`), AWS.record, () => {
    service.awaitReady();
    return {
      zoneId: zone.id,
      name: spec.host,
      type: "A",
      setIdentifier: facts.name,
      latencyRoutingPolicy: { region: facts.region },
      // If Route 53 evaluated target health, a sleeping spoke would get no request, and so never wake.
      alias: { name: loadBalancer.dnsName, zoneId: loadBalancer.hostedZoneId, evaluateTargetHealth: false },
    };
  });
}
