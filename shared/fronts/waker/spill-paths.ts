import { sameResidency } from "../../api/config.ts";
import { elbName } from "../../api/names.ts";
import { known, type RuleView } from "../../api/observed.ts";
import { type Why, why } from "../../api/reasons.ts";
import type { Binding, Discovery } from "../../api/state.ts";
import type { DecisionInput, ServiceInstance } from "../../cycle/input.ts";
import { liveBindings } from "./bindings.ts";
import { covers, mayOverlap } from "./conditions.ts";
import { appRules, nameOf, ownRules } from "./rule-plan.ts";

interface SpillPath {
  appGroupArn: string;
  origin: string;
  /** A host name that the covering load balancer's certificate must hold. */
  host: string | undefined;
}

export type PathOption =
  | { is: "open"; cover: ServiceInstance; paths: SpillPath[]; firewall: boolean }
  | { is: "refused"; cover: ServiceInstance; why: Why }
  | { is: "unknown"; cover: ServiceInstance };

export type OpenSpill = Extract<PathOption, { is: "open" }>;

interface Routing {
  discovery: Discovery;
  rules: RuleView[];
}

function routingOf(service: ServiceInstance): Routing | undefined {
  const { discovery } = service.state;
  const rules = known(service.seen.rules);
  if (!discovery || !rules) return undefined;
  const own = ownRules(rules, discovery);
  return { discovery, rules: rules.filter((rule) => !own.includes(rule)) };
}

/** A spilled request comes from the waker's address and carries no sign-in from the covering spoke. */
function judgesCaller(rule: RuleView): boolean {
  const bySource = rule.conditions.some((condition) => condition.field === "source-ip");
  return bySource || rule.otherActions.some((action) => /^(authenticate|jwt)/.test(action));
}

/** Why requests that match `rule` would not arrive at the same application through this target group. */
function obstacle(rule: RuleView, binding: Binding, { discovery, rules }: Routing): string | undefined {
  const listeners = discovery.listeners.filter((each) => each.loadBalancerArn === binding.loadBalancerArn && each.tls);
  const secure = rules.filter((each) => listeners.some((listener) => listener.arn === each.listenerArn));
  const twin = appRules(secure, binding).find((each) => covers(each.conditions, rule.conditions));
  const candidates = twin
    ? secure.filter((each) => each.listenerArn === twin.listenerArn && each.priority <= twin.priority)
    : secure;
  const guard = candidates.find((each) => judgesCaller(each) && mayOverlap(each.conditions, rule.conditions));
  if (guard)
    return `${nameOf(guard)} there checks the source address or authenticates. Remove that check, or do not spill there.`;
  if (!twin)
    return `no HTTPS rule there takes all the requests of ${nameOf(rule)}. Give both rules the same conditions.`;
  if (twin.forwardsTo.length > 1 || twin.steps)
    return `${nameOf(twin)} there rewrites or splits traffic. Do not spill there.`;
  const mutual = listeners.some((listener) => listener.arn === twin.listenerArn && listener.mutualTls);
  return mutual ? "its listener uses mutual TLS. Do not spill there." : undefined;
}

/** The waker gets a request as the load balancer has made it for a task, and the cover's would treat it as a client's. */
function ownObstacle(binding: Binding, { discovery, rules }: Routing): string | undefined {
  if (binding.flowDimensions) return "TCP connections do not spill. Remove spillTo.";
  const mutual = ({ listenerArn }: RuleView): boolean =>
    discovery.listeners.some((listener) => listener.arn === listenerArn && listener.mutualTls);
  const special = appRules(rules, binding).find((rule) => rule.steps !== undefined || mutual(rule));
  return special && `${nameOf(special)} here authenticates or rewrites. Remove spillTo.`;
}

function plainHost(rules: RuleView[]): string | undefined {
  const hosts = rules.flatMap((rule) => rule.conditions).filter((condition) => condition.field === "host-header");
  return hosts.flatMap((condition) => condition.values).find((value) => !/[*?]/.test(value));
}

function pathTo(cover: ServiceInstance, there: Routing, binding: Binding, rules: RuleView[]): SpillPath | string {
  const isTwin = ({ containerPort, settings }: Binding): boolean =>
    containerPort === binding.containerPort && settings?.protocol.kind === binding.settings?.protocol.kind;
  const twins = liveBindings(there.discovery.bindings, there.rules).filter(isTwin);
  const causes: string[] = [];
  for (const twin of twins) {
    const name = elbName(twin.loadBalancerArn);
    const origin = cover.config?.loadBalancers.find((each) => each.name === name)?.origin;
    const cause = rules.map((rule) => obstacle(rule, twin, there)).find((each) => each !== undefined);
    if (origin && !cause) return { appGroupArn: binding.groupArn, origin, host: plainHost(rules) };
    causes.push(cause ?? `its load balancer ${name} has no origin. Give it one in ebb.yaml.`);
  }
  return (
    causes[0] ??
    `the service there has no load balancer for port ${binding.containerPort} with the same protocol. Attach one.`
  );
}

function spillOption(service: ServiceInstance, cover: ServiceInstance): PathOption {
  const refuse = (cause: string): PathOption => ({
    is: "refused",
    cover,
    why: why("SpillRefused", `Requests cannot spill to ${cover.state.name}: ${cause}`),
  });
  if (!service.config || !cover.config) return refuse("it is not registered. Add it to ebb.yaml.");
  if (!sameResidency(service.config, cover.config)) {
    return refuse("it is in another residency zone. Choose a spoke with the same residency in ebb.yaml.");
  }
  if (cover.state.discovery?.heldBy)
    return refuse(`${cover.state.discovery.heldBy} holds the service there. Use one claim.`);
  const [here, there] = [routingOf(service), routingOf(cover)];
  if (!here || !there) return { is: "unknown", cover };

  const paths = liveBindings(here.discovery.bindings, here.rules).map(
    (binding) => ownObstacle(binding, here) ?? pathTo(cover, there, binding, appRules(here.rules, binding)),
  );
  const cause = paths.find((path) => typeof path === "string");
  if (cause) return refuse(cause);
  const firewall = (known(cover.seen.dnsCheck)?.loadBalancers ?? []).some(
    (each) => each.firewall && there.discovery.bindings.some((binding) => binding.loadBalancerArn === each.arn),
  );
  return { is: "open", cover, paths: paths.filter((path) => typeof path !== "string"), firewall };
}

/** Each spoke of `spillTo`, in order, with whether requests may go there. It says nothing of who is awake. */
export function spillOptions(service: ServiceInstance, input: DecisionInput): PathOption[] {
  const targets = (service.spec?.spillTo ?? []).flatMap(
    (name) => input.services.find(({ spec }) => spec?.name === name) ?? [],
  );
  return targets.map((cover) => spillOption(service, cover));
}
