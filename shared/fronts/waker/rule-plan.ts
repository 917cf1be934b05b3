import { lastSegment, TAGS } from "../../api/names.ts";
import { type Condition, DEFAULT_PRIORITY, known, type NewRule, type RuleView } from "../../api/observed.ts";
import { type Why, why } from "../../api/reasons.ts";
import type { Binding, Discovery, Listener } from "../../api/state.ts";
import type { ServiceInstance } from "../../cycle/input.ts";
import { currentWake } from "../../cycle/phases.ts";
import { hasHealthyWaker, joins, wakerGroupOf } from "./bindings.ts";
import { matchesNothing, mayOverlap, NO_REQUEST, sameConditions } from "./conditions.ts";
import { freePriority } from "./priorities.ts";

// A default action has no conditions, and a rule must have one.
const EVERY_PATH: Condition[] = [{ field: "path-pattern", values: ["*"], regexes: [], query: [] }];
const COPYABLE = ["host-header", "path-pattern", "http-header", "http-request-method", "query-string", "source-ip"];
// Not OIDC: a new rule needs its client secret, which ELB never gives out.
const COPYABLE_STEPS = ["authenticate-cognito", "jwt-validation", "host-header-rewrite", "url-rewrite"];

/** How the listeners differ from having an exact copy, which leads to the waker, ahead of each of the application's. */
export interface RulePlan {
  /** All of ebb's rules for this service. */
  own: RuleView[];
  missing: NewRule[];
  /** ebb's rules that no longer mirror one of the application's. */
  drifted: RuleView[];
  /** Rules that match no request, and that a copy has made needless. */
  spent: RuleView[];
  /** Why a rule cannot be copied, for each group that needs that. */
  problems: { binding: Binding; problem: Why }[];
}

export function ownRules(rules: readonly RuleView[], discovery: Discovery): RuleView[] {
  const isWaker = (arn: string): boolean => discovery.wakerGroups.some((group) => group.arn === arn);
  return rules.filter(
    (rule) => rule.priority !== DEFAULT_PRIORITY && rule.groups.length === 1 && rule.groups.every(isWaker),
  );
}

export function appRules(rules: readonly RuleView[], binding: Binding): RuleView[] {
  return rules.filter((rule) => rule.forwardsTo.includes(binding.groupArn));
}

export function nameOf(rule: RuleView): string {
  const which = rule.priority === DEFAULT_PRIORITY ? "the default action" : `rule ${rule.priority}`;
  return `${which} of listener ${lastSegment(rule.listenerArn)}`;
}

function copyProblem(rule: RuleView, listener: Listener | undefined): Why | undefined {
  const refuse = (cause: string): Why => why("RuleNotCopyable", `ebb cannot copy ${nameOf(rule)}: ${cause}.`);
  const step = rule.otherActions.find((each) => !COPYABLE_STEPS.includes(each));
  const unknown = rule.conditions.find((condition) => !COPYABLE.includes(condition.field));
  if (step) return refuse(`it has the step ${step}`);
  if (rule.forwardsTo.length > 1) return refuse("it splits traffic between target groups");
  if (unknown) return refuse(`it has a ${unknown.field} condition`);
  if (listener?.optedIn) return undefined;
  return why("TagMissing", `The listener ${rule.listenerArn} is not opted in. Tag it ${TAGS.listener}=true.`);
}

/** The last rule ahead of this one that may take some of the same requests somewhere else. */
function lastConflict(rule: RuleView, foreign: readonly RuleView[]): RuleView | undefined {
  const leadsElsewhere = (other: RuleView): boolean =>
    other.steps !== rule.steps || other.forwardsTo.length !== 1 || other.forwardsTo[0] !== rule.forwardsTo[0];
  return foreign.findLast(
    (other) =>
      other.listenerArn === rule.listenerArn &&
      other.priority < rule.priority &&
      leadsElsewhere(other) &&
      mayOverlap(other.conditions, rule.conditions),
  );
}

function noPriority(rule: RuleView, conflict: RuleView | undefined): Why {
  const behind = conflict ? ` and behind rule ${conflict.priority}, whose requests it must not take` : "";
  const fix = "Renumber the rules, or widen rulePriorities in ebb.yaml if that is set.";
  return why("NoRulePriority", `No priority is free ahead of ${nameOf(rule)}${behind}. ${fix}`);
}

/** Undefined if the rules were not read. */
export function rulePlanOf(service: ServiceInstance): RulePlan | undefined {
  const { state, seen, config } = service;
  const { discovery } = state;
  const rules = known(seen.rules);
  if (!rules || !discovery || !config) return undefined;
  const own = ownRules(rules, discovery);
  const foreign = rules.filter((rule) => !own.includes(rule));
  const copies = own.filter((rule) => !matchesNothing(rule.conditions));
  const plan: RulePlan = { own, missing: [], drifted: copies, spent: [], problems: [] };

  const place = (before: Pick<RuleView, "arn" | "listenerArn" | "priority">, after: number): number | undefined => {
    const onListener = [...rules, ...plan.missing].filter((each) => each.listenerArn === before.listenerArn);
    return freePriority(before, after, config.rulePriorities, new Set(onListener.map((each) => each.priority)));
  };

  const mirror = (rule: RuleView, binding: Binding): Why[] => {
    const { listenerArn, steps } = rule;
    const group = wakerGroupOf(state, binding);
    const problem = copyProblem(
      rule,
      discovery.listeners.find((each) => each.arn === listenerArn),
    );
    const conflict = lastConflict(rule, foreign);
    const after = conflict?.priority ?? 0;
    const conditions = rule.priority === DEFAULT_PRIORITY ? EVERY_PATH : rule.conditions;
    // A deployment can shift the traffic before it has a task. A copy to the other group of ebb's would then turn
    // requests away until its first health check, while the one that is there already leads to the new tasks.
    const paired = discovery.bindings.filter(
      (each) => each.paired && each.containerPort === binding.containerPort && currentWake(state),
    );
    const standIns = [binding, ...paired].map((each) => wakerGroupOf(state, each)?.arn);
    const isCopy = (each: RuleView): boolean =>
      each.listenerArn === listenerArn &&
      standIns.includes(each.groups[0]) &&
      each.priority > after &&
      each.priority < rule.priority &&
      each.steps === steps &&
      sameConditions(each.conditions, conditions);
    const existing = problem?.reason === "RuleNotCopyable" ? undefined : plan.drifted.find(isCopy);
    plan.drifted = plan.drifted.filter((each) => each !== existing);
    if (joins(state, binding)) return [];
    if (existing || problem?.reason === "RuleNotCopyable") return problem ? [problem] : [];
    // A missing tag hides no other problem, but no rule may be added without it.
    const priority = place(rule, after);
    if (priority !== undefined && !problem && group?.ready)
      plan.missing.push({ listenerArn, priority, conditions, steps, wakerGroupArn: group.arn });
    return [problem, priority === undefined ? noPriority(rule, conflict) : undefined].filter(
      (each) => each !== undefined,
    );
  };

  /**
   * A load balancer checks a target's health only once a rule names its group, and a copy that came first would turn
   * requests away until then. So a rule that matches no request comes first, unless no task serves or is on its way.
   */
  const awaitHealth = (binding: Binding): void => {
    const wakerGroupArn = wakerGroupOf(state, binding)?.arn ?? "";
    const leading = own.filter((rule) => rule.groups[0] === wakerGroupArn);
    const [first] = plan.missing.filter((rule) => rule.wakerGroupArn === wakerGroupArn);
    if (!first && leading.some((rule) => copies.includes(rule)))
      plan.spent.push(...leading.filter((rule) => !copies.includes(rule)));
    if (!first || hasHealthyWaker(service, binding) || !(known(seen.healthy) || currentWake(state))) return;
    const { listenerArn } = first;
    const priority = place({ arn: wakerGroupArn, listenerArn, priority: DEFAULT_PRIORITY }, 0);
    if (leading.length === 0 && priority === undefined) return;
    plan.missing = plan.missing.filter((rule) => rule.wakerGroupArn !== wakerGroupArn);
    if (leading.length === 0 && priority !== undefined)
      plan.missing.push({ listenerArn, priority, conditions: NO_REQUEST, wakerGroupArn });
  };

  for (const binding of discovery.bindings.filter(({ flowDimensions }) => !flowDimensions)) {
    for (const rule of appRules(foreign, binding))
      plan.problems.push(...mirror(rule, binding).map((problem) => ({ binding, problem })));
    awaitHealth(binding);
  }
  return plan;
}
