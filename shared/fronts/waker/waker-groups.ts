// The waker has a target group of its own for each that it does not join, for as long as the claim is enforced.

import type { WakerGroup } from "../../api/state.ts";
import type { DecisionInput, ServiceInstance } from "../../cycle/input.ts";
import { settleMs } from "../../cycle/input.ts";
import { mayHaveTaggedPool, mayLandUnanswered } from "../../cycle/pending-writes.ts";
import { isAwake } from "../../cycle/phases.ts";
import { isEnforced } from "../../cycle/rules/management.ts";
import { preflightFailure } from "../../cycle/rules/set-up.ts";
import type { WakerAction } from "./actions.ts";
import { attachedRoute, bindingsOf } from "./bindings.ts";
import { copiedBindings } from "./preflight.ts";
import { detachRoute } from "./routes.ts";

function wantedGroups(service: ServiceInstance, input: DecisionInput): string[] {
  return isEnforced(service, input) ? copiedBindings(service.state).map((binding) => binding.groupArn) : [];
}

function isUnwanted({ appGroupArn, lambda }: WakerGroup, wanted: string[]): boolean {
  return lambda === true || !wanted.includes(appGroupArn);
}

/**
 * A rule goes on matching for a while after it is deleted, so its group and the waker in it must stay that long. After
 * a lost table, a new record may know nothing of a rule that has only just gone. One whose call timed out may yet appear.
 */
export function groupsSparedUntil(service: ServiceInstance, input: DecisionInput): number | undefined {
  const { state } = service;
  const { resource } = state.pendingWrites;
  const isIn = (group: WakerGroup): boolean => attachedRoute(state, group.arn) !== undefined;
  const lateRule =
    mayLandUnanswered(resource, input.now) && state.discovery?.wakerGroups.some(isIn) ? resource : undefined;
  const until = Math.max(state.cycle.since + settleMs(service), lateRule?.mayLandUntil ?? 0);
  if (!isAwake(state) || input.now >= until) return undefined;
  const wanted = wantedGroups(service, input);
  return state.discovery?.wakerGroups.some((group) => isUnwanted(group, wanted) || isIn(group)) ? until : undefined;
}

export function wakerGroupActions(service: ServiceInstance, input: DecisionInput): WakerAction[] {
  const { state, seen } = service;
  const groups = state.discovery?.wakerGroups;
  if (!groups || !isAwake(state) || state.discoveryOutdated || !seen.rules?.ok || !seen.scaling?.ok) return [];
  if (bindingsOf(state).some(({ settings }) => !settings)) return [];
  const wanted = wantedGroups(service, input);
  const missing = wanted.filter(
    (arn) => !groups.some((group) => group.appGroupArn === arn && (group.ready || group.lambda)),
  );
  const lingering = groupsSparedUntil(service, input);
  // An alarm from format 1 does not name its service, so only the group could lead the hub to such a pool.
  const spared = state.lastSleep || mayHaveTaggedPool(state) || lingering || !seen.routes?.ok;
  const unwanted = spared ? [] : groups.filter((group) => isUnwanted(group, wanted));
  const creatable = missing.length > 0 && !preflightFailure(service, input) ? missing : [];
  const routes = lingering ? [] : groups.flatMap(({ arn }) => attachedRoute(state, arn) ?? []);
  return [
    ...routes.map((route) => detachRoute(route, input.now)),
    ...creatable.map((appGroupArn) => ({ type: "createWakerGroup", appGroupArn }) as const),
    ...unwanted.map(({ arn }) => ({ type: "deleteWakerGroup", groupArn: arn }) as const),
  ];
}
