// How the waker stands in for each of a service's target groups: it joins the group, or waits behind a copied rule.

import { isWakerTarget, known, type RuleView, type TargetView } from "../../api/observed.ts";
import type { Route } from "../../api/route.ts";
import type { Binding, ServiceState, WakerGroup } from "../../api/state.ts";
import type { ServiceInstance } from "../../cycle/input.ts";
import { currentSleep, isAwake } from "../../cycle/phases.ts";

export function bindingsOf({ discovery }: ServiceState): Binding[] {
  return discovery?.bindings ?? [];
}

export function wakerGroupOf({ discovery }: ServiceState, { groupArn }: Binding): WakerGroup | undefined {
  return discovery?.wakerGroups.find((group) => group.appGroupArn === groupArn);
}

export function attachedRoute({ routes }: ServiceState, groupArn: string | undefined): Route | undefined {
  return routes.find((route) => route.wakerGroupArn === groupArn && route.attachedAt !== undefined);
}

/** A sleep keeps the way that it began with, for as long as that is allowed. */
export function joins(state: ServiceState, binding: Binding): boolean {
  const group = wakerGroupOf(state, binding);
  if (!binding.settings || binding.cannotJoin || group?.lambda) return false;
  const sleep = isAwake(state) ? undefined : currentSleep(state);
  if (sleep && attachedRoute(state, group?.arn)) return false;
  return (state.joinFailedAt ?? Infinity) >= (sleep?.startedAt ?? Infinity);
}

/** The group in which the waker registers, once there is one. */
export function frontGroupArn(state: ServiceState, binding: Binding): string | undefined {
  const group = wakerGroupOf(state, binding);
  if (joins(state, binding)) return binding.groupArn;
  return binding.settings && group?.ready ? group.arn : undefined;
}

/** The binding that has this one's traffic: itself, or the other of a blue/green pair. */
export function liveBinding(binding: Binding, all: readonly Binding[], rules: readonly RuleView[]): Binding {
  const hasTraffic = ({ groupArn }: Binding): boolean => rules.some((rule) => rule.forwardsTo.includes(groupArn));
  if (!binding.paired || hasTraffic(binding)) return binding;
  return all.find((each) => each.containerPort === binding.containerPort && hasTraffic(each)) ?? binding;
}

export function liveBindings(all: readonly Binding[], rules: readonly RuleView[]): Binding[] {
  return all.filter((binding) => liveBinding(binding, all, rules) === binding);
}

/** The waker's targets in a group, apart from those on their way out. */
export function wakerTargets({ seen }: ServiceInstance, groupArn: string | undefined): TargetView[] {
  const targets = known(seen.targets)?.[groupArn ?? ""] ?? [];
  return targets.filter((target) => isWakerTarget(target) && target.state !== "draining");
}

export function hasHealthyWaker(service: ServiceInstance, binding: Binding): boolean {
  return wakerTargets(service, frontGroupArn(service.state, binding)).some(({ state }) => state === "healthy");
}
