import { claimId } from "../../api/claim.ts";
import { digest, lastSegment, TAGS } from "../../api/names.ts";
import type { AlarmView, RuleView, ScalingView, ServiceView } from "../../api/observed.ts";
import type { ClaimRecord, Discovery, ServiceState } from "../../api/state.ts";
import { currentSleep, hasRecentSleep } from "../../cycle/phases.ts";
import { ownAlarms, usersAlarms } from "../../demand/index.ts";
import { mayOverlap } from "../../fronts/waker/conditions.ts";
import { appRules, ownRules } from "../../fronts/waker/rule-plan.ts";

/** The part of a spoke that the sweep can read in bulk. */
export interface Snapshot {
  service: ServiceView | undefined;
  scaling: ScalingView | undefined;
  rules: readonly RuleView[];
  alarms: ReadonlyMap<string, AlarmView>;
}

/** Rules and scaling minimums matter from minute to minute only during a sleep and just after it. */
export function needsCloseWatch({ spokes }: ClaimRecord): boolean {
  return spokes.some(hasRecentSleep);
}

/** A neighbour's rule matters only if it could take the same requests. */
function relevantRules(rules: readonly RuleView[], discovery: Discovery): RuleView[] {
  const mine = [...discovery.bindings.flatMap((binding) => appRules(rules, binding)), ...ownRules(rules, discovery)];
  const touches = (rule: RuleView, other: RuleView): boolean =>
    rule.listenerArn === other.listenerArn &&
    rule.priority <= other.priority &&
    mayOverlap(rule.conditions, other.conditions);
  return rules.filter((rule) => mine.some((other) => rule === other || touches(rule, other)));
}

/** Changes when a pass might decide differently, and not when an awake service merely scales. */
export function fingerprint(
  record: ClaimRecord,
  state: ServiceState,
  { service, scaling, rules, alarms }: Snapshot,
): string {
  const own = ownAlarms(claimId(record.claim), state, currentSleep(state) !== undefined);
  const watched = [...own, ...usersAlarms(record.claim.spec, state.name)];
  const brief = ({ priority, conditions, forwardsTo, otherActions, steps }: RuleView): unknown => [
    priority,
    conditions,
    forwardsTo.map(lastSegment),
    otherActions,
    steps,
  ];
  const close = needsCloseWatch(record);
  return digest([
    service && [
      service.desiredCount > 0,
      service.runningCount > 0,
      service.revision,
      service.deploying,
      service.restarting,
      service.tags[TAGS.namespace],
    ],
    watched.map((name) => alarms.get(name)?.firing ?? false),
    close && scaling && [scaling.min, scaling.max > 0, scaling.suspended],
    close && state.discovery && relevantRules(rules, state.discovery).map(brief),
  ]);
}
