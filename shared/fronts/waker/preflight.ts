import { formatDuration, milliseconds } from "../../api/duration.ts";
import { elbName } from "../../api/names.ts";
import { DEFAULT_PRIORITY, known } from "../../api/observed.ts";
import { type Why, why } from "../../api/reasons.ts";
import type { Binding, ServiceState } from "../../api/state.ts";
import { DAY, isoTime } from "../../api/time.ts";
import type { DecisionInput, ServiceInstance } from "../../cycle/input.ts";
import { firstUnread, uncountedCallers } from "../../cycle/rules/set-up.ts";
import { bindingsOf, joins, liveBindings } from "./bindings.ts";
import { holdMs } from "./routes.ts";
import { appRules, ownRules, rulePlanOf } from "./rule-plan.ts";
import { spillOptions } from "./spill-paths.ts";

const DNS_CHECK_TRUSTED_MS = DAY;

/** The bindings whose target group is empty during a sleep, because the waker is behind a copied rule. */
export function copiedBindings(state: ServiceState): Binding[] {
  return bindingsOf(state).filter((binding) => !joins(state, binding) && !binding.flowDimensions);
}

function dnsProblems({ seen }: ServiceInstance, { loadBalancerArn }: Binding): Why[] {
  const judges = known(seen.dnsCheck)?.loadBalancers.find(({ arn }) => arn === loadBalancerArn)?.judgedBy ?? [];
  return judges.map((judge) => {
    const harm = `An empty target group could take all of ${elbName(loadBalancerArn)} out of rotation, because ${judge} judges it by target health.`;
    return why("HealthBasedRouting", `${harm} Turn off EvaluateTargetHealth, or let the waker join the group.`);
  });
}

/** Joining is the better fix for every one of them, so each says what that needs. */
function withJoining(problem: Why, { cannotJoin }: Binding, { joinFailedAt }: ServiceState): Why {
  if (cannotJoin?.reason === "TagMissing") return cannotJoin;
  if (cannotJoin) return why(problem.reason, `${problem.message} ${cannotJoin.message}`);
  if (joinFailedAt === undefined) return problem;
  const failed = `At ${isoTime(joinFailedAt)} the waker was not healthy in the service's target group. ebb tries again a day later, or when the claim changes.`;
  return why("WakerUnreachable", `${failed} ${problem.message}`);
}

/** What keeps a copied rule from standing in for the groups that the waker does not join. */
export function copyProblems(service: ServiceInstance): Why[] {
  const { state } = service;
  const ofRules = rulePlanOf(service)?.problems ?? [];
  return bindingsOf(state).flatMap((binding) => {
    if (joins(state, binding)) return [];
    const problems = binding.flowDimensions
      ? [uncountedCallers("a Network Load Balancer")]
      : [
          ...dnsProblems(service, binding),
          ...ofRules.flatMap((each) => (each.binding === binding ? each.problem : [])),
        ];
    return [...new Set(problems.map((problem) => withJoining(problem, binding, state)))];
  });
}

export function preflight(service: ServiceInstance): Why[] {
  const { state, seen, config } = service;
  const { discovery } = state;
  if (!discovery || !config) return [];
  const rules = known(seen.rules);
  const unused = rules
    ? liveBindings(discovery.bindings, rules).filter((each) => appRules(rules, each).length === 0)
    : [];
  return [
    ...discovery.findings,
    ...unused.map(({ groupArn }) =>
      why("NoLoadBalancer", `No listener rule sends traffic to ${elbName(groupArn)}. Add one, or detach the group.`),
    ),
    ...copyProblems(service),
  ];
}

/** Whether each load balancer has room for the waker's rules and groups, and for one more of each for a deployment. */
export function quotaProblem({ state, seen }: ServiceInstance): Why | undefined {
  const { discovery } = state;
  const rules = known(seen.rules);
  if (!discovery || !rules) return undefined;
  const own = ownRules(rules, discovery);
  const copied = copiedBindings(state);
  for (const binding of copied) {
    const arn = binding.loadBalancerArn;
    const listeners = discovery.listeners.filter((each) => each.loadBalancerArn === arn).map((each) => each.arn);
    const present = rules.filter((rule) => listeners.includes(rule.listenerArn) && !own.includes(rule));
    const bindings = copied.filter((each) => each.loadBalancerArn === arn);
    const ruleCount = present.filter((rule) => rule.priority !== DEFAULT_PRIORITY).length;
    const groupCount = new Set(present.flatMap((rule) => rule.groups)).size;
    const full = (used: number, quota: number, what: string, fix: string): Why => {
      const message = `${elbName(arn)} has ${used} of ${quota} ${what}: no room for the waker and a deployment. ${fix}`;
      return why("QuotaFull", `${message} ${binding.cannotJoin?.message ?? ""}`.trim());
    };
    if (ruleCount + bindings.flatMap((each) => appRules(present, each)).length >= discovery.quotas.rules)
      return full(ruleCount, discovery.quotas.rules, "rules", "Ask AWS for a higher quota.");
    if (groupCount + bindings.length >= discovery.quotas.targetGroups)
      return full(
        groupCount,
        discovery.quotas.targetGroups,
        "target groups",
        "Move services to another load balancer.",
      );
  }
  return undefined;
}

export function missingEvidence({ state, seen }: ServiceInstance, { now }: DecisionInput): string | undefined {
  const unread = firstUnread({ "listener rules": seen.rules, "waker's routes": seen.routes });
  const copied = copiedBindings(state);
  if (unread || copied.length === 0) return unread;
  const check = known(seen.dnsCheck);
  const complete = copied.every((binding) => check?.loadBalancers.some((each) => each.arn === binding.loadBalancerArn));
  if (check?.checkedAt && complete && now - check.checkedAt < DNS_CHECK_TRUSTED_MS) return undefined;
  return `ebb has not yet checked how Route 53 and Global Accelerator judge the load balancer. ${check?.error ?? ""}`.trim();
}

export function frontWarnings(service: ServiceInstance, input: DecisionInput): string[] {
  const { spec } = input.claim;
  const shortHolds = bindingsOf(service.state)
    .filter((binding) => holdMs(spec, binding) < milliseconds(spec.wake.hold ?? "0s"))
    .map((binding) => {
      const limit = formatDuration(holdMs(spec, binding));
      return `The idle timeout of ${elbName(binding.loadBalancerArn)} limits wake.hold to ${limit}. Raise the timeout.`;
    });
  const spill = spillOptions(service, input).flatMap((option) => {
    if (option.is === "refused") return option.why.message;
    if (option.is === "unknown" || !option.firewall) return [];
    return `A WAF guards ${option.cover.state.name}. It will see the waker's address on spilled requests, not the client's.`;
  });
  return [...spill, ...shortHolds];
}
