// A route tells the waker all that it knows of a sleeper, and whether to be in the group.

import { isDeepStrictEqual } from "node:util";
import { type ClaimSpec, LONGEST_HOLD } from "../../api/claim.ts";
import { milliseconds } from "../../api/duration.ts";
import { known } from "../../api/observed.ts";
import type { Route } from "../../api/route.ts";
import type { Binding, Sleep } from "../../api/state.ts";
import { SECOND } from "../../api/time.ts";
import { wakerGroupSettings } from "../../aws/target-groups.ts";
import { databaseRoute } from "../../cycle/databases.ts";
import { dependencyWaitEnds } from "../../cycle/dependencies.ts";
import type { DecisionInput, ServiceInstance } from "../../cycle/input.ts";
import { currentSleep, currentWake, expectedWakeMs, isAwake } from "../../cycle/phases.ts";
import { isUnreachable, serving } from "../../cycle/rules/covers.ts";
import { wakeRate } from "../../demand/requests/rates.ts";
import type { WakerAction } from "./actions.ts";
import { attachedRoute, bindingsOf, frontGroupArn, liveBinding } from "./bindings.ts";
import { spillOptions } from "./spill-paths.ts";

// The waker's answer must beat the load balancer's own timeout.
const ANSWER_MARGIN_MS = 5 * SECOND;
// One task sees only a part of the traffic, so this is for floods; the demand alarm does the measuring.
const SURGE_FACTOR = 3;
const LEAST_SURGE_PER_MINUTE = 60;
// Attaching and detaching skip a version, so that they win over an update that is decided from the same read.
const NEXT_VERSION = { update: 1, move: 2 };

export function holdMs({ wake }: Pick<ClaimSpec, "wake">, { idleTimeoutMs }: Pick<Binding, "idleTimeoutMs">): number {
  return Math.max(0, Math.min(milliseconds(wake.hold ?? LONGEST_HOLD), idleTimeoutMs - ANSWER_MARGIN_MS));
}

/** The cover first, then the other warm spokes. One that the hub cannot see keeps its place: the waker may reach it. */
function spillList(service: ServiceInstance, sleep: Sleep, appGroupArn: string, input: DecisionInput): Route["spill"] {
  if (!sleep.cover) return [];
  const told = service.state.routes.find(
    (route) => route.appGroupArn === appGroupArn && route.sleepStartedAt === sleep.startedAt,
  );
  const list = spillOptions(service, input).flatMap((option): Route["spill"] => {
    const { name } = option.cover.state;
    const status = serving(option.cover, input.now);
    if (option.is === "refused" || !isAwake(option.cover.state)) return [];
    if (option.is === "unknown" || status === "unknown" || isUnreachable(option.cover, input.now)) {
      return told?.spill.filter((each) => each.spoke === name) ?? [];
    }
    const path = option.paths.find((each) => each.appGroupArn === appGroupArn);
    return path && status === "yes" ? [{ spoke: name, origin: path.origin, host: path.host }] : [];
  });
  return list.toSorted((one, other) => Number(other.spoke === sleep.cover) - Number(one.spoke === sleep.cover));
}

/** What the waker should know during this sleep. It is as attached, and has the same version, as the one that it has. */
function routeFor(service: ServiceInstance, binding: Binding, input: DecisionInput): Route | undefined {
  const { state, seen } = service;
  const { spec } = input.claim;
  const [sleep, wakerGroupArn] = [currentSleep(state), frontGroupArn(state, binding)];
  if (!sleep || !wakerGroupArn || !binding.settings) return undefined;
  const told = state.routes.find((route) => route.wakerGroupArn === wakerGroupArn);
  const rules = known(seen.rules);
  // A deployment with no tasks can move the traffic to the idle group of a pair before that has any.
  const appGroupArn = rules ? liveBinding(binding, bindingsOf(state), rules).groupArn : told?.appGroupArn;
  return {
    wakerGroupArn,
    settings: wakerGroupArn === binding.groupArn ? binding.settings : wakerGroupSettings(binding.settings),
    attachedAt: told?.attachedAt,
    version: told?.version,
    claim: input.id,
    cluster: state.cluster,
    service: state.service,
    appGroupArn: appGroupArn ?? binding.groupArn,
    tls: binding.tls,
    holdMs: holdMs(spec, binding),
    idleTimeoutMs: binding.idleTimeoutMs,
    wakeMs: expectedWakeMs(state),
    sleepStartedAt: sleep.startedAt,
    holdUntil: dependencyWaitEnds(service, input),
    ...databaseRoute(state, input.now),
    spill: spillList(service, sleep, appGroupArn ?? binding.groupArn, input),
    surgePerMinute: wakeRate(spec) === 0 ? 0 : Math.max(LEAST_SURGE_PER_MINUTE, SURGE_FACTOR * wakeRate(spec)),
    // Once a wake is overdue, monitors must see the outage.
    probes: currentWake(state)?.overdue ? [] : spec.probes,
    ignore: spec.ignore,
    // While its tasks run, and once it is waking, every request is served.
    browserOnly: (spec.wake.on === "Browser" && "stop" in state.cycle && !sleep.cover) || undefined,
  };
}

/** The time is part of the version, so that a late write from an earlier sleep loses even if it was never seen. */
function nextVersion({ version = 0 }: Route, now: number, step: number): number {
  return Math.max(version, now) + step;
}

export function attachRoute(service: ServiceInstance, binding: Binding, input: DecisionInput): WakerAction[] {
  const route = routeFor(service, binding, input);
  const version = route && nextVersion(route, input.now, NEXT_VERSION.move);
  return route ? [{ type: "attachRoute", route: { ...route, attachedAt: input.now, version } }] : [];
}

export function detachRoute(route: Route, now: number): Extract<WakerAction, { route: Route }> {
  return {
    type: "detachRoute",
    route: { ...route, attachedAt: undefined, version: nextVersion(route, now, NEXT_VERSION.move) },
  };
}

export function routeUpdates(service: ServiceInstance, input: DecisionInput): WakerAction[] {
  const { state } = service;
  // A stored route has lost its undefined fields.
  const stored = (route: Route): unknown => JSON.parse(JSON.stringify(route));
  return (isAwake(state) ? [] : bindingsOf(state)).flatMap((binding) => {
    const told = attachedRoute(state, frontGroupArn(state, binding));
    const route = told && routeFor(service, binding, input);
    if (!route || isDeepStrictEqual(stored(told), stored(route))) return [];
    // Not by the time: this may rest on an old record, and must lose to a later detach that the record has missed.
    return { type: "updateRoute", route: { ...route, version: (told.version ?? 0) + NEXT_VERSION.update } };
  });
}

/** A waker goes by the last route that reached it. If that has not been read, it may name any spoke. */
export function mayStillSpill({ state, seen }: ServiceInstance, to: string): boolean {
  if (!currentWake(state)) return false;
  return state.routes.length > 0 ? state.routes.some((route) => route.spill[0]?.spoke === to) : !seen.routes?.ok;
}
