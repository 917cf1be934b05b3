import { type ClaimSpec, ignoresSome } from "../../api/claim.ts";
import { milliseconds } from "../../api/duration.ts";
import { ACCESS_LOG_PREFIX } from "../../api/ignore.ts";
import { alarmName, partitionOf } from "../../api/names.ts";
import type { Reading, Traffic, TrafficQuery } from "../../api/observed.ts";
import { known } from "../../api/observed.ts";
import { why } from "../../api/reasons.ts";
import type { Sleep } from "../../api/state.ts";
import { MINUTE, SECOND } from "../../api/time.ts";
import type { DecisionInput, ServiceInstance } from "../../cycle/input.ts";
import { isFiring } from "../../cycle/input.ts";
import type { Demand } from "../../cycle/interfaces.ts";
import { IDLE } from "../../cycle/interfaces.ts";
import { currentSleep } from "../../cycle/phases.ts";
import { warmCovers } from "../../cycle/rules/covers.ts";
import type { Ask, Cause, WakeCause } from "../../cycle/step.ts";
import { ask, withTimer } from "../../cycle/step.ts";
import type { Source } from "../source.ts";
import { adaptiveVerdict, afterReview, expectedDemand, nextAdaptiveCheck, planRequeue } from "./adaptive.ts";
import { demandAlarm, directSources, idleAlarm, wakerSources } from "./alarms.ts";
import { coverShortfall } from "./cover-load.ts";
import {
  ignoringWarnings,
  lastDirectRequestsUnread,
  readSortedTraffic,
  sortsRequests,
  turnsSomeAway,
} from "./ignoring.ts";
import { afterLearning, historyWantedFrom, needsQuietWindow } from "./learning.ts";
import {
  demandRule,
  demandSince,
  dwellMs,
  METRIC_LAG_MS,
  quietLimit,
  quietMinutes,
  requestsInWindow,
  silentFrom,
  trafficSpanMs,
} from "./rates.ts";

declare module "../../cycle/input.ts" {
  interface Observation {
    traffic?: Reading<Traffic>;
  }
}

const RECHECK_MS = 55 * SECOND;
// Bots can keep the demand alarm firing all through a sleep, and each read is billed.
const SORTED_RECHECK_MS = 3 * MINUTE;
// Should the idle alarm never fire, the metrics are still read this often.
const UNPROMPTED_READ_MS = 15 * MINUTE;

export const IN_USE = why("InUse", "It has not yet been seen quiet for all of sleep.after.");
const NOT_LOGGED_YET = "The access logs do not show yet whose its latest requests were.";
const TOO_SOON = why("InUse", "It has only just been enrolled or woken, and the metrics do not show that time yet.");

const NO_TRAFFIC: Traffic = {
  start: 0,
  direct: [],
  viaWaker: [],
  connections: { active: [], opened: [] },
  meanCpuPercent: undefined,
};

/** Before its first discovery, it is taken to have one. */
function hasLoadBalancer({ state }: ServiceInstance): boolean {
  return state.discovery?.bindings.length !== 0;
}

/** Requests, as the load balancer counts them. The claim's `sleep.policy` says how quiet is quiet enough. */
export const requests: Source = {
  cost: "billed",
  permissions: ({ account, region }) => [
    { sid: "ReadMetrics", actions: ["cloudwatch:GetMetricData", "cloudwatch:ListMetrics"], resources: ["*"] },
    {
      sid: "ReadAccessLogs",
      actions: ["logs:FilterLogEvents"],
      resources: [`arn:${partitionOf(region)}:logs:${region}:${account}:log-group:${ACCESS_LOG_PREFIX}*`],
    },
  ],
  alarms: { idle: idleAlarm, demand: demandAlarm },
  reads: {
    traffic: async (reader, service, input) =>
      hasLoadBalancer(service) ? readSortedTraffic(reader, service, input, trafficQuery(service, input)) : NO_TRAFFIC,
  },
  canWake: hasLoadBalancer,
  warnings: ignoringWarnings,

  evaluate(service, input) {
    if (!hasLoadBalancer(service)) return IDLE;
    const sleep = currentSleep(service.state);
    if (!sleep) return ask(service, "traffic") ?? whileAwake(service, input);
    const cause = expectedDemand(service, input) ?? measuredDemand(service, sleep, input);
    if (!cause) return unconfirmed(service, sleep, input) ?? IDLE;
    return "needs" in cause ? cause : { is: "active", ...cause };
  },

  tooEarlyToMeasure(service, { id, claim, now }) {
    const { lastDemandAt, trafficCheck: check } = service.state;
    if (hasLoadBalancer(service) && !needsQuietWindow(service, claim.spec)) {
      const requeue = nextAdaptiveCheck(service.state, now);
      return now < requeue.at ? { ...(check?.why ?? TOO_SOON), requeue } : undefined;
    }
    const alarmed = !hasLoadBalancer(service) || isFiring(service, alarmName(id, service.state, "idle"));
    const afterDemand = lastDemandAt + milliseconds(claim.spec.sleep.after) + METRIC_LAG_MS;
    // Ignored requests keep the idle alarm from firing.
    const onTime = alarmed || (ignoresSome(claim.spec) && claim.spec.spill.belowRequestsPerMinute === 0);
    const afterCheck = check ? Math.max(check.dueAt, onTime ? 0 : check.at + UNPROMPTED_READ_MS) : 0;
    const at = Math.max(afterDemand, afterCheck);
    // An alarm that is already firing sends no second event, so the next pass must not depend on one.
    return now < at ? { ...(check?.why ?? IN_USE), requeue: { at, timer: alarmed } } : undefined;
  },

  recheck(service, input) {
    const { state } = service;
    // An alarm that is still firing would send no event for the next request.
    const suspected = hasLoadBalancer(service) && demandSuspected(service, input);
    return [
      suspected ? withTimer(nextRead(state.trafficCheck ?? { at: input.now, dueAt: 0 }, input)) : undefined,
      planRequeue(state, input.now),
    ];
  },

  track(service, input) {
    if (!hasLoadBalancer(service)) return service.state;
    const state = afterReview({ ...service, state: afterLearning(service, input) }, input);
    const measured = service.seen.traffic && currentSleep(state);
    // A later time says that the logs have yet to show some of what was counted.
    const dueAt = input.now + (known(service.seen.traffic)?.sorted?.unlogged ? SORTED_RECHECK_MS : 0);
    return measured ? { ...state, trafficCheck: { at: input.now, dueAt, why: state.why } } : state;
  },
};

function trafficQuery(service: ServiceInstance, { claim: { spec }, now, services }: DecisionInput): TrafficQuery {
  const { discovery } = service.state;
  if (!discovery?.bindings.length) throw new Error("The service has no target group to measure.");
  const counted = new Map(
    directSources(discovery).map((each) => [JSON.stringify(each.flowDimensions ?? each.loadBalancerArn), each]),
  );
  const connectionsMatter = !spec.sleep.cutConnections || spec.sleep.belowConnections !== undefined;
  const anyByCpu = services.some(({ state }) => state.discovery?.scalingGoal?.metric === "cpu");
  return {
    from: now - trafficSpanMs(spec),
    historyFrom: historyWantedFrom(service, spec, now),
    now,
    direct: directSources(discovery),
    viaWaker: wakerSources(discovery),
    connections: connectionsMatter ? [...counted.values()] : [],
    cpuOf: anyByCpu && spec.spill.belowRequestsPerMinute > 0 ? service.state : undefined,
  };
}

function whileAwake(service: ServiceInstance, input: DecisionInput): Demand {
  const { now, claim } = input;
  const { spec } = claim;
  const { traffic } = service.seen;
  if (!traffic?.ok) {
    const cause = why("EvidenceMissing", `Its traffic could not be read. ${traffic?.error}`);
    return { is: "unknown", ...cause, recheckAt: now + RECHECK_MS };
  }

  const count = needsQuietWindow(service, spec) ? requestsInWindow(traffic.value, spec) : 0;
  const limit = quietLimit(spec, warmCovers(service, input).length > 0);
  const { awaited = 0, logError } = traffic.value.sorted ?? {};
  if (count > limit) {
    const unread = logError && why("EvidenceMissing", `Its access logs could not be read. ${logError}`);
    if (unread) return { is: "unknown", ...unread, recheckAt: now + UNPROMPTED_READ_MS };
    const needsSilence = quietLimit(spec, true) === 0;
    return { is: "active", ...IN_USE, recheckAt: needsSilence ? silentFrom(traffic.value, spec) : now + RECHECK_MS };
  }
  const adaptive = spec.sleep.policy === "Adaptive" ? adaptiveVerdict(service, input) : undefined;
  if (adaptive && !("sleep" in adaptive)) return { is: "active", ...adaptive };
  if (count + awaited > limit) return { is: "unknown", ...why("InUse", NOT_LOGGED_YET), recheckAt: now + RECHECK_MS };
  return {
    is: "idle",
    state: adaptive?.state,
    explain: (cover) => (adaptive ? withCover(adaptive.sleep, cover) : quietCause(count, cover, spec)),
    checkCover: (cover) => (count > quietLimit(spec, false) ? coverShortfall(service, cover, input) : undefined),
  };
}

function withCover(cause: Cause, cover: ServiceInstance | undefined): Cause {
  if (!cover) return cause;
  const { name } = cover.state;
  const message = `${cause.message} ${name} serves any requests meanwhile.`;
  return { ...cause, message, evidence: { ...cause.evidence, cover: name } };
}

function quietCause(count: number, cover: ServiceInstance | undefined, spec: ClaimSpec): Cause {
  const windowMinutes = quietMinutes(spec);
  const name = cover?.state.name;
  const evidence = { requests: count, windowMinutes, ...(name && { cover: name }) };
  if (count <= quietLimit(spec, false)) {
    const besides = spec.ignore?.length
      ? " besides ignored ones"
      : spec.probes.length > 0
        ? " besides its monitors'"
        : "";
    const covered = name ? ` ${name} serves any that come.` : "";
    return { ...why("Idle", `No request${besides} in ${spec.sleep.after}.${covered}`), evidence };
  }
  const rate = Math.round((10 * count) / windowMinutes) / 10;
  const cause = why("LightTraffic", `${rate} requests a minute over ${spec.sleep.after}; ${name} will serve them.`);
  return { ...cause, evidence: { ...evidence, belowPerMinute: spec.spill.belowRequestsPerMinute } };
}

/** The tasks stop only once the logs have accounted for the requests that reached them. A cover takes a few anyway. */
function unconfirmed({ seen }: ServiceInstance, sleep: Sleep, { claim: { spec } }: DecisionInput): Demand | undefined {
  const awaited = known(seen.traffic)?.sorted?.awaited ?? 0;
  if (awaited <= quietLimit(spec, sleep.cover !== undefined)) return undefined;
  return { is: "unknown", ...why("EvidenceMissing", NOT_LOGGED_YET) };
}

/** During a sleep. */
function nextRead({ at, dueAt }: { at: number; dueAt: number }, { claim }: DecisionInput): number {
  return Math.max(dueAt, at + (turnsSomeAway(claim.spec) ? SORTED_RECHECK_MS : RECHECK_MS));
}

/** The demand alarm is firing, or is not there to fire, or requests that it cannot tell apart are still to be judged. */
function demandSuspected(service: ServiceInstance, input: DecisionInput): boolean {
  const { seen, state } = service;
  const { id, claim } = input;
  if (sortsRequests(claim.spec)) {
    const { at = 0, dueAt = 0 } = state.trafficCheck ?? {};
    if (dueAt > at || lastDirectRequestsUnread(state)) return true;
    if (!demandAlarm.spec(service, input)) return false;
  }
  const alarms = known(seen.alarms);
  return alarms !== undefined && (alarms.get(alarmName(id, state, "demand"))?.firing ?? true);
}

/** An alarm can still be firing from the last wake, so the metric itself decides. */
function measuredDemand(service: ServiceInstance, sleep: Sleep, input: DecisionInput): WakeCause | Ask | undefined {
  const { traffic } = service.seen;
  const { spec } = input.claim;
  if (!traffic) {
    const due = input.now >= nextRead(service.state.trafficCheck ?? { at: 0, dueAt: 0 }, input);
    return due && demandSuspected(service, input) ? ask(service, "traffic") : undefined;
  }
  if (!traffic.ok) return why("EvidenceMissing", `Demand could not be ruled out. ${traffic.error}`);
  const rule = demandRule(spec, sleep.cover !== undefined);
  const evidence = demandSince(traffic.value, sleep.startedAt, rule);
  if (!evidence) return undefined;
  if (rule.breaches === 1) return { ...why("Demand", "CloudWatch counted requests for it."), evidence };
  const cause = why("TrafficRose", `Its traffic rose above ${rule.threshold} requests a minute.`);
  return { ...cause, evidence, cooldownMs: dwellMs(spec) };
}
