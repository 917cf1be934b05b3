import { digest } from "../../api/names.ts";
import type { RuleView } from "../../api/observed.ts";
import { type Why, why } from "../../api/reasons.ts";
import type { Binding } from "../../api/state.ts";
import type { DecisionInput, ServiceInstance } from "../../cycle/input.ts";
import type { FrontPlan } from "../../cycle/interfaces.ts";
import { activeStop, currentWake } from "../../cycle/phases.ts";
import type { WakerAction } from "./actions.ts";
import { attachedRoute, bindingsOf, frontGroupArn, wakerTargets } from "./bindings.ts";
import { describeUnguarded, failedBinding, REGISTERS_MS, unguarded } from "./health.ts";
import { attachRoute, detachRoute } from "./routes.ts";
import { rulePlanOf } from "./rule-plan.ts";

function remove(rules: readonly RuleView[]): WakerAction[] {
  return rules.map(({ arn, priority }) => ({ type: "deleteRule", arn, priority }));
}

/** During a wake, attaching again makes a waker that has been evicted register at once. */
function needsRoute(service: ServiceInstance, binding: Binding, now: number): boolean {
  const groupArn = frontGroupArn(service.state, binding);
  const attachedAt = attachedRoute(service.state, groupArn)?.attachedAt;
  if (attachedAt === undefined) return true;
  const absent = service.seen.targets?.ok && wakerTargets(service, groupArn).length === 0;
  return Boolean(currentWake(service.state) && absent && now >= attachedAt + REGISTERS_MS);
}

/** Also for a group that is no longer the service's. The waker stays in a group of ebb's until the rule has surely gone. */
function leaveGroups(service: ServiceInstance, now: number): WakerAction[] {
  const { state } = service;
  const isOwn = (arn: string): boolean => state.discovery?.wakerGroups.some((group) => group.arn === arn) ?? false;
  const routes = state.routes.filter((route) => route.attachedAt !== undefined && !isOwn(route.wakerGroupArn));
  return [
    ...routes.map((route) => detachRoute(route, now)),
    ...bindingsOf(state).flatMap(({ groupArn }): WakerAction[] => {
      // Without a route of this claim's, the waker may be there for another's sleep.
      const targets = state.routes.some((route) => route.wakerGroupArn === groupArn)
        ? wakerTargets(service, groupArn)
        : [];
      return targets.length > 0 ? [{ type: "deregisterWaker", groupArn, targets }] : [];
    }),
  ];
}

export function plan(service: ServiceInstance, input: DecisionInput): FrontPlan | undefined {
  const { state, seen } = service;
  const rules = rulePlanOf(service);
  if (!rules || !seen.targets?.ok) return undefined;
  const bindings = bindingsOf(state);
  const unattached = bindings.filter((binding) => needsRoute(service, binding, input.now));
  const [waiting] = unguarded(service);
  return {
    attach: [
      ...unattached.flatMap((binding) => attachRoute(service, binding, input)),
      ...rules.missing.map((rule): WakerAction => ({ type: "createRule", rule })),
      ...remove(rules.spent),
    ],
    waitingFor: waiting && describeUnguarded(service, waiting),
    detach: [...remove(rules.own), ...leaveGroups(service, input.now)],
    detachDrifted: remove(rules.drifted),
    // A rule that is deleted and made again has a new ARN.
    digest: digest([
      rules.own.map((rule) => rule.arn).sort(),
      bindings.map((binding) => attachedRoute(state, frontGroupArn(state, binding))?.attachedAt),
    ]),
  };
}

/** The waker has a group to register in for each of the service's. */
export function isReady({ state }: ServiceInstance): boolean {
  return state.discovery?.bindings.every((binding) => frontGroupArn(state, binding)) ?? false;
}

export function drift(service: ServiceInstance, now: number): Why | undefined {
  const { state, seen } = service;
  const rules = rulePlanOf(service);
  if (!rules) return undefined;
  const changed = (message: string): Why => why("RuleChanged", message);
  if (state.discovery?.wakerGroups.some((group) => group.lambda))
    return changed("It is asleep behind the Lambda waker of an earlier release.");
  // Without a group to lead to, no rule would count as missing.
  if (!isReady(service))
    return changed("The waker's target group is gone, or the waker may no longer join the service's.");
  if (rules.drifted.length > 0) return changed("The waker's listener rule no longer mirrors the application's.");
  // Before the waker's health, since a group that has lost its rule gets no health checks.
  if (activeStop(state) && rules.missing.length > 0)
    return changed("One of the application's listener rules has no waker rule ahead of it.");
  const failed = failedBinding(service, now);
  if (failed) return why("WakerUnhealthy", describeUnguarded(service, failed));
  if (!activeStop(state)) return undefined;
  const routed = bindingsOf(state).every((binding) => attachedRoute(state, frontGroupArn(state, binding)));
  // If its table cannot be read, only a route that is known to have been written counts.
  return seen.routes && !routed ? why("WakerUnhealthy", "The waker has no route for it.") : undefined;
}
