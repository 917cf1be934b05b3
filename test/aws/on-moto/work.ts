import { PutScalingPolicyCommand, RegisterScalableTargetCommand } from "@aws-sdk/client-application-auto-scaling";
import { PutMetricAlarmCommand, PutMetricDataCommand } from "@aws-sdk/client-cloudwatch";
import { RegisterTaskDefinitionCommand } from "@aws-sdk/client-ecs";
import {
  AttachRolePolicyCommand,
  CreatePolicyCommand,
  CreatePolicyVersionCommand,
  CreateRoleCommand,
  PutRolePolicyCommand,
} from "@aws-sdk/client-iam";
import { CreateQueueCommand, ReceiveMessageCommand, SendMessageCommand } from "@aws-sdk/client-sqs";
import { expect, test } from "vitest";
import { MINUTE, startOfMinute } from "../../../shared/api/time.ts";
import { listCallers } from "../../../shared/aws/callers.ts";
import { readCpu } from "../../../shared/aws/cpu.ts";
import { scalingMetrics } from "../../../shared/aws/scaling-metrics.ts";
import { taskRolePolicies } from "../../../shared/aws/task-role.ts";
import { countHealthyTasks, hasHealthCheck } from "../../../shared/aws/tasks.ts";
import { findQueueUrl, queueDepth, queueFlow } from "../../../shared/aws/work-queues.ts";
import { consumedByRole } from "../../../shared/demand/queues/role.ts";
import { MOTO_ACCOUNT } from "../../support/moto.ts";
import { createService } from "./fixtures.ts";

const HERE = { account: MOTO_ACCOUNT, region: "us-east-1" };
const dimensionsOf = (values) => Object.entries(values).map(([Name, Value]) => ({ Name, Value }));
const backlogOf = (QueueName) => ({
  Namespace: "AWS/SQS",
  MetricName: "ApproximateNumberOfMessagesVisible",
  Dimensions: dimensionsOf({ QueueName }),
});

function receiving(queue) {
  const Resource = `arn:aws:sqs:${HERE.region}:${HERE.account}:${queue}`;
  return JSON.stringify({ Version: "2012-10-17", Statement: [{ Effect: "Allow", Action: "sqs:Receive*", Resource }] });
}

/** Queues, callers, task roles and CPU. */
export function workTests(cloud) {
  const { apis, owner } = cloud;
  const from = startOfMinute(Date.now()) - 5 * MINUTE;
  const put = (Namespace, MetricName, dimensions, minute, Value) => {
    const Timestamp = new Date(from + minute * MINUTE);
    const MetricData = [{ MetricName, Dimensions: dimensionsOf(dimensions), Timestamp, Value }];
    return owner.cloudWatch.send(new PutMetricDataCommand({ Namespace, MetricData }));
  };
  const define = async (family, container, fields) => {
    const containerDefinitions = [{ name: family, image: family, memory: 128, ...container }];
    const reply = await owner.ecs.send(new RegisterTaskDefinitionCommand({ family, containerDefinitions, ...fields }));
    return reply.taskDefinition.taskDefinitionArn;
  };

  test("a queue is found by name, and its visible, in-flight and delayed messages are counted", async () => {
    expect(await findQueueUrl(apis.sqs, "jobs")).toBeUndefined();
    await owner.sqs.send(new CreateQueueCommand({ QueueName: "jobs" }));
    const QueueUrl = await findQueueUrl(apis.sqs, "jobs");
    expect(await queueDepth(apis.sqs, QueueUrl)).toBe(0);
    for (const DelaySeconds of [0, 0, 900])
      await owner.sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: "job", DelaySeconds }));
    await owner.sqs.send(new ReceiveMessageCommand({ QueueUrl, VisibilityTimeout: 900 }));
    expect(await queueDepth(apis.sqs, QueueUrl)).toBe(3);
  });

  test("its flow is read by the minute", async () => {
    await put("AWS/SQS", "NumberOfMessagesSent", { QueueName: "flowing" }, 0, 4);
    await put("AWS/SQS", "ApproximateNumberOfMessagesNotVisible", { QueueName: "flowing" }, 1, 2);
    expect(await queueFlow(apis.cloudWatch, "flowing", from, from + MINUTE)).toEqual({
      start: from,
      sent: [4, 0],
      received: [0, 0],
      deleted: [0, 0],
      inFlight: [0, 2],
    });
  });

  test("callers are listed by the name that they call", async () => {
    const calls = (TargetDiscoveryName, ServiceName) =>
      put("AWS/ECS", "RequestCountPerTarget", { TargetDiscoveryName, ServiceName, ClusterName: "apps" }, 0, 1);
    await calls("pricing", "shop");
    await calls("search", "admin");
    expect(await listCallers(apis.cloudWatch, "pricing")).toEqual([{ cluster: "apps", service: "shop" }]);
  });

  test("only an essential container's health check counts, and a service that runs nothing has no healthy task", async () => {
    const healthCheck = { command: ["CMD", "check"] };
    expect(await hasHealthCheck(apis.ecs, await define("checked", { healthCheck }))).toBe(true);
    expect(await hasHealthCheck(apis.ecs, await define("sidecar", { healthCheck, essential: false }))).toBe(false);
    expect(await countHealthyTasks(apis.ecs, await createService(owner, "workers"), false)).toBe(0);
  });

  test("a task role's inline policies are read, and the default version of those attached", async () => {
    const RoleName = "worker";
    const { Role } = await owner.iam.send(
      new CreateRoleCommand({ RoleName, Path: "/tasks/", AssumeRolePolicyDocument: "{}" }),
    );
    await owner.iam.send(new PutRolePolicyCommand({ RoleName, PolicyName: "own", PolicyDocument: receiving("jobs") }));
    const { Policy } = await owner.iam.send(
      new CreatePolicyCommand({ PolicyName: "shared", PolicyDocument: receiving("old") }),
    );
    const PolicyArn = Policy.Arn;
    await owner.iam.send(
      new CreatePolicyVersionCommand({ PolicyArn, PolicyDocument: receiving("mail"), SetAsDefault: true }),
    );
    await owner.iam.send(new AttachRolePolicyCommand({ RoleName, PolicyArn }));

    const read = async (taskRoleArn) => taskRolePolicies(apis, await define("worker", {}, { taskRoleArn }));
    const { name, statements } = await read(Role.Arn);
    expect(consumedByRole(name, statements, HERE)).toEqual({ queues: ["jobs", "mail"], unwatched: [] });
    expect(await read(`${Role.Arn}-gone`)).toEqual({ name: "worker-gone", unreadable: expect.any(String) });
    expect(await read(undefined)).toBeUndefined();
  });

  test("the queues of a customized metric, of metric math and of a step policy's alarm are read", async () => {
    const name = await createService(owner, "scaled-by-queues");
    const ResourceId = `service/${name.cluster}/${name.service}`;
    const target = { ServiceNamespace: "ecs", ScalableDimension: "ecs:service:DesiredCount", ResourceId };
    await owner.appScaling.send(new RegisterScalableTargetCommand({ ...target, MinCapacity: 1, MaxCapacity: 4 }));
    const track = (PolicyName, CustomizedMetricSpecification) =>
      owner.appScaling.send(
        new PutScalingPolicyCommand({
          ...target,
          PolicyName,
          PolicyType: "TargetTrackingScaling",
          TargetTrackingScalingPolicyConfiguration: { TargetValue: 10, CustomizedMetricSpecification },
        }),
      );
    await track("plain", { ...backlogOf("plain"), Statistic: "Sum" });
    await track("math", { Metrics: [{ Id: "m", MetricStat: { Metric: backlogOf("math"), Stat: "Sum" } }] });
    const queues = async (appScaling) =>
      (await scalingMetrics({ ...apis, appScaling }, name)).map(({ queue }) => queue);
    expect(await queues(apis.appScaling)).toEqual(["plain", "math"]);

    const fires = { Period: 60, EvaluationPeriods: 1, Threshold: 1, ComparisonOperator: "GreaterThanThreshold" };
    await owner.cloudWatch.send(
      new PutMetricAlarmCommand({ AlarmName: "backlog", ...backlogOf("step"), Statistic: "Sum", ...fires }),
    );
    // moto does not list the alarms whose action is a step policy.
    const ScalingPolicies = [{ PolicyType: "StepScaling", Alarms: [{ AlarmName: "backlog" }] }];
    expect(await queues({ send: async () => ({ ScalingPolicies }) })).toEqual(["step"]);
  });

  test("CPU is read by the minute, and a point of 0% differs from none", async () => {
    const dimensions = { ClusterName: "workers", ServiceName: "web" };
    await put("AWS/ECS", "CPUUtilization", dimensions, 0, 40);
    await put("AWS/ECS", "CPUUtilization", dimensions, 2, 0);
    const query = {
      service: { cluster: "workers", service: "web" },
      requests: [],
      from,
      to: from + 3 * MINUTE,
      stepMs: MINUTE,
    };
    expect((await readCpu(apis.cloudWatch, query)).cpu).toEqual([40, 0, Number.EPSILON]);
  });
}
