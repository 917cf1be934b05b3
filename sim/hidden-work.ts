// What a simulated service shows of its work apart from requests: its task role, its scaling policies and its CPU.

import type { ScalingPolicy } from "@aws-sdk/client-application-auto-scaling";
import { MINUTE, SECOND } from "./cloud/clock.ts";
import type { Workload } from "./workload.ts";

export interface HiddenWorkSettings {
  /** What tells of its queue: a grant on it, a grant on every queue, a step policy's alarm, or target tracking. */
  queueShownBy?: "role" | "wildcard" | "stepScaling" | "targetTracking";
  /** Its CPU at rest, in percent. Without this or a job, it reports none. */
  restingCpu?: number;
}

interface Cpu {
  resting: number;
  jobs: { from: number; to: number; percent: number }[];
}

const JOB_PERCENT = 90;
const cpus = new WeakMap<Workload, Cpu>();

export function giveTaskRole({ region, service }: Workload, Statement: object[]): void {
  const { cluster, name } = service.settings;
  const role = `${cluster}-${name}`;
  const path = `arn:aws:iam::${region.place.account}:`;
  const logs = { Effect: "Allow", Action: "logs:PutLogEvents", Resource: "*" };
  region.roles.set(role, {
    inline: { work: { Version: "2012-10-17", Statement } },
    attached: { [`${path}policy/logs`]: { Version: "2012-10-17", Statement: logs } },
  });
  service.taskRoleArn = `${path}role/tasks/${role}`;
}

function queuePolicy({ region }: Workload, queue: string, stepScaling: boolean): Partial<ScalingPolicy> {
  const Dimensions = [{ Name: "QueueName", Value: queue }];
  const Metric = { Namespace: "AWS/SQS", MetricName: "ApproximateNumberOfMessagesVisible", Dimensions };
  if (stepScaling) {
    const name = `${queue}-backlog`;
    const changedAt = region.place.clock.now();
    region.alarms.all.set(name, { name, description: undefined, state: "OK", changedAt, definition: Metric });
    return {
      PolicyType: "StepScaling",
      Alarms: [{ AlarmName: name, AlarmARN: region.place.arn("cloudwatch", `alarm:${name}`) }],
    };
  }
  const Metrics = [
    { Id: "visible", MetricStat: { Metric, Stat: "Sum" }, ReturnData: false },
    { Id: "backlog", Expression: "FILL(visible, 0)" },
  ];
  return {
    PolicyType: "TargetTrackingScaling",
    TargetTrackingScalingPolicyConfiguration: { TargetValue: 100, CustomizedMetricSpecification: { Metrics } },
  };
}

/** The timer starts with the first use, so that other services cost nothing. */
function cpuOf(workload: Workload): Cpu {
  const existing = cpus.get(workload);
  if (existing) return existing;
  const { region, service } = workload;
  const { clock } = region.place;
  const cpu: Cpu = { resting: 1, jobs: [] };
  const dimensions = { ClusterName: service.settings.cluster, ServiceName: service.settings.name };
  const series = region.metrics.series("AWS/ECS", "CPUUtilization", dimensions);
  clock.every(MINUTE, 30 * SECOND, () => {
    const running = cpu.jobs.filter(({ to }) => clock.now() < to).map(({ percent }) => percent);
    if (service.count("RUNNING") > 0) series.add(Math.max(cpu.resting, ...running));
  });
  cpus.set(workload, cpu);
  return cpu;
}

/** Its tasks start a job of their own, if any is running. */
export function compute(workload: Workload, forMs: number, percent = JOB_PERCENT): void {
  const from = workload.region.place.clock.now();
  if (workload.service.count("RUNNING") > 0) cpuOf(workload).jobs.push({ from, to: from + forMs, percent });
}

/** Whether a job that began before that time still runs, at a level that nobody would take for rest. */
export function isComputing(workload: Workload, since: number): boolean {
  const { resting = 0, jobs = [] } = cpus.get(workload) ?? {};
  const now = workload.region.place.clock.now();
  return jobs.some(
    ({ from, to, percent }) => from < since && now < to && percent >= Math.max(JOB_PERCENT, 2 * resting),
  );
}

export function showHiddenWork(workload: Workload, { queueShownBy, restingCpu }: HiddenWorkSettings): void {
  if (restingCpu !== undefined) cpuOf(workload).resting = restingCpu;
  const { queue, scaling } = workload;
  if (queueShownBy === "wildcard") giveTaskRole(workload, [{ Effect: "Allow", Action: "sqs:*", Resource: "*" }]);
  else if (queue && queueShownBy === "role")
    giveTaskRole(workload, [
      { Effect: "Allow", Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage"], Resource: queue.arn },
    ]);
  else if (queue && queueShownBy)
    scaling.describedPolicies.push(queuePolicy(workload, queue.name, queueShownBy === "stepScaling"));
}
