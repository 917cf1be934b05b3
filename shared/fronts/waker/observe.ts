import { localName } from "../../api/names.ts";
import { isHealthyTask, known, type Reading, type RuleView, type TargetView } from "../../api/observed.ts";
import type { ReachReply, Route } from "../../api/route.ts";
import type { Discovery, DnsCheckRecord } from "../../api/state.ts";
import { attempt } from "../../aws/attempt.ts";
import { noneIfDenied } from "../../aws/failures.ts";
import { describeRules } from "../../aws/rules.ts";
import { describeTargets } from "../../aws/target-groups.ts";
import { countHealthyTasks } from "../../aws/tasks.ts";
import type { WakerTask } from "../../aws/waker-service.ts";
import type { Observation } from "../../cycle/input.ts";
import { isAwake } from "../../cycle/phases.ts";
import type { ServiceIo } from "../../store/spoke-access.ts";
import { liveBindings } from "./bindings.ts";

declare module "../../cycle/input.ts" {
  interface Observation {
    rules?: Reading<RuleView[]>;
    /** By target group. */
    targets?: Reading<Record<string, TargetView[]>>;
    routes?: Reading<Route[]>;
    dnsCheck?: Reading<DnsCheckRecord | undefined>;
    reach?: Reading<ReachReply>;
    wakerTasks?: Reading<WakerTask[]>;
  }
}

/**
 * A route for another claim, or for another service in the same group, is not this one's to act on. The role of a spoke
 * on an earlier release may read none.
 */
async function readRoutes({ access, claim, state }: ServiceIo, { bindings, wakerGroups }: Discovery): Promise<Route[]> {
  const formerly = state.routes.flatMap((route) => (route.attachedAt === undefined ? [] : route.wakerGroupArn));
  const arns = [...bindings.map(({ groupArn }) => groupArn), ...wakerGroups.map(({ arn }) => arn), ...formerly];
  const routes = await Promise.all(
    [...new Set(arns.concat(state.strayGroup ?? []))].map((arn) => access.wakerStore.readRoute(arn)),
  ).catch(noneIfDenied);
  return routes.flatMap((route) => (route?.claim === claim && localName(route) === localName(state) ? route : []));
}

export async function observe(io: ServiceIo, discovery: Discovery): Promise<Observation> {
  const { elb, ecs } = io.access;
  const { bindings, listeners, wakerGroups } = discovery;
  const inUse = isAwake(io.state) ? [] : wakerGroups.filter(({ ready }) => ready);
  const groupArns = [...bindings.map(({ groupArn }) => groupArn), ...inUse.map(({ arn }) => arn)];
  const byGroup = Promise.all(groupArns.map(async (arn) => [arn, await describeTargets(elb, arn)] as const));
  const [targets, rules, routes] = await Promise.all([
    attempt(byGroup.then((entries) => Object.fromEntries(entries))),
    attempt(Promise.all(listeners.map(({ arn }) => describeRules(elb, arn))).then((each) => each.flat())),
    attempt(readRoutes(io, discovery)),
  ]);
  if (bindings.length === 0) {
    const healthy = await attempt(countHealthyTasks(ecs, io.state, discovery.healthChecked ?? false));
    return { rules, targets, routes, healthy };
  }
  if (!targets.ok) return { rules, targets, routes, healthy: targets };
  // Only the rules say which group of a pair should have tasks.
  if (!rules.ok && bindings.some(({ paired }) => paired)) return { rules, targets, routes, healthy: rules };
  const counts = liveBindings(bindings, known(rules) ?? []).map(
    ({ groupArn }) => targets.value[groupArn]?.filter(isHealthyTask).length ?? 0,
  );
  return { rules, targets, routes, healthy: { ok: true, value: Math.min(...counts) } };
}
