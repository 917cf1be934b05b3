import { shellCommand } from "../../api/format.ts";
import { ALARM_PREFIX, metricDimension } from "../../api/names.ts";
import { SECOND } from "../../api/time.ts";
import type { AlarmDefinition, WatchedMetric } from "../../aws/alarm-definitions.ts";
import type { DecisionInput, ServiceInstance } from "../../cycle/input.ts";
import { alarmNames } from "../../demand/index.ts";
import { bindingsOf, joins } from "../../fronts/waker/bindings.ts";
import { holdMs } from "../../fronts/waker/routes.ts";
import { type Verdict, warn } from "./check.ts";

/** These go on being reported during a sleep, as zero. A service's other metrics stop. */
const FALLS_TO_ZERO =
  /^(HealthyHostCount|HealthyStateDNS|HealthyStateRouting|RequestCount|RequestCountPerTarget|(Running|Desired)TaskCount|Group(InService|Total)(Instances|Capacity)|GroupDesiredCapacity)$/;
// Autoscaling's own alarms page nobody, and scaling is suspended during a sleep.
const NOT_THE_USERS = new RegExp(`^(${ALARM_PREFIX}|TargetTracking-)`);

function concerns({ dimensions }: WatchedMetric, { state }: ServiceInstance, groups: readonly string[]): boolean {
  const { TargetGroup, ClusterName, ServiceName, AutoScalingGroupName = "" } = dimensions;
  if (TargetGroup)
    return (state.discovery?.bindings ?? []).some(({ groupArn }) => metricDimension(groupArn) === TargetGroup);
  return (ClusterName === state.cluster && ServiceName === state.service) || groups.includes(AutoScalingGroupName);
}

function fallsBelow({ comparison, threshold }: AlarmDefinition, value: number): boolean {
  if (!comparison.startsWith("LessThan")) return false;
  return threshold === undefined || threshold > value || (threshold === value && comparison.includes("OrEqual"));
}

/** The waker, as the metrics of a target group that it has joined show it. */
interface Joined {
  tasks: number;
  holdSeconds: number;
}

/** Why the waker's part in a joined group's metric would set it off. */
function wakerCause(
  alarm: AlarmDefinition,
  { name }: WatchedMetric,
  { tasks, holdSeconds }: Joined,
): string | undefined {
  const { comparison, computed, threshold = 0 } = alarm;
  if (name === "HealthyHostCount" && fallsBelow(alarm, tasks))
    return `${computed ? "may" : "would"} fire, because ${name} falls to ${tasks}: it counts only the waker's tasks`;
  if (!comparison.includes("GreaterThan")) return undefined;
  if (name === "TargetResponseTime" && (computed || threshold < holdSeconds))
    return `may fire, because ${name} includes the time for which the waker holds a request`;
  return name === "HTTPCode_Target_5XX_Count" ? `may fire, because ${name} includes the waker's 503s` : undefined;
}

/** Why a sleep would set it off, as the end of a sentence. */
function cause(alarm: AlarmDefinition, metrics: WatchedMetric[]): string | undefined {
  const falling = metrics.find(({ name }) => FALLS_TO_ZERO.test(name));
  const stopping = metrics.find(({ name }) => !/HostCount$|TaskCount$|^Group/.test(name));
  if (falling && !alarm.computed && fallsBelow(alarm, 0)) return `would fire, because ${falling.name} falls to 0`;
  if (stopping && alarm.missingData === "breaching")
    return `would fire, because ${stopping.name} stops and missing data counts as breaching`;
  if (falling && alarm.computed && fallsBelow(alarm, 0)) return `may fire, because ${falling.name} falls to 0`;
  if (stopping && alarm.missingData === "missing" && alarm.actsOn.insufficientData)
    return `would act on insufficient data, because ${stopping.name} stops`;
  return undefined;
}

/** Whether the alarm can page somebody, itself or through composite alarms, without ebb's asleep alarm suppressing it. */
function canPage(
  alarm: AlarmDefinition,
  all: readonly AlarmDefinition[],
  asleepAlarm: string,
  below: string[] = [],
): boolean {
  if (alarm.uses.includes(asleepAlarm) || below.includes(alarm.name)) return false;
  if (alarm.actsOn.alarm || alarm.actsOn.insufficientData) return true;
  const parents = all.filter(({ uses }) => uses.includes(alarm.name));
  // An alarm with no action may still page, through an EventBridge rule or a monitoring service.
  if (parents.length === 0) return true;
  return parents.some((parent) => canPage(parent, all, asleepAlarm, [...below, alarm.name]));
}

function suppression({ name }: AlarmDefinition, asleepAlarm: string, region: string): string {
  return shellCommand(
    ...["aws", "cloudwatch", "put-composite-alarm", "--alarm-name", `unless-asleep-${name}`.slice(0, 255)],
    ...["--alarm-rule", `ALARM(${JSON.stringify(name)})`, "--actions-suppressor", asleepAlarm],
    ...["--actions-suppressor-wait-period", "120", "--actions-suppressor-extension-period", "300", "--region", region],
  );
}

/** The user's own alarms that this service's sleep would set off. `groups` are the Auto Scaling groups under it. */
export function trippedAlarms(
  spoke: ServiceInstance,
  { id, claim }: DecisionInput,
  all: readonly AlarmDefinition[],
  groups: readonly string[],
): Verdict[] {
  const asleepAlarm = alarmNames(id, spoke.state).asleep;
  const joinedIn = ({ dimensions }: WatchedMetric): Joined | undefined => {
    const binding = bindingsOf(spoke.state).find(
      ({ groupArn }) => metricDimension(groupArn) === dimensions.TargetGroup,
    );
    if (!binding || !spoke.config || !joins(spoke.state, binding)) return undefined;
    return { tasks: spoke.config.waker.tasks, holdSeconds: holdMs(claim.spec, binding) / SECOND };
  };
  return all.flatMap((alarm) => {
    if (NOT_THE_USERS.test(alarm.name)) return [];
    const metrics = alarm.metrics.filter((metric) => concerns(metric, spoke, groups));
    const ofWaker = metrics.map((metric) => {
      const joined = joinedIn(metric);
      return joined && wakerCause(alarm, metric, joined);
    });
    // The waker keeps a group that it has joined healthy.
    const others = metrics.filter((metric) => !(joinedIn(metric) && metric.name.startsWith("Healthy")));
    const why = cause(alarm, others) ?? ofWaker.find(Boolean);
    if (!why || !canPage(alarm, all, asleepAlarm)) return [];
    const first = claim.spec.asleepAlarm ? "Move" : "Set asleepAlarm: true in the claim, then move";
    const fix = `${first} the alarm's actions to a composite alarm that ${asleepAlarm} suppresses.`;
    const commands = [suppression(alarm, asleepAlarm, spoke.config?.region ?? "")];
    return [{ ...warn(`During a sleep, your alarm ${alarm.name} ${why}.`, fix), commands }];
  });
}
