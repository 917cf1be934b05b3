import { DescribeAlarmsCommand, PutMetricDataCommand, SetAlarmStateCommand } from "@aws-sdk/client-cloudwatch";
import { CreateEventBusCommand, PutRuleCommand, PutTargetsCommand } from "@aws-sdk/client-eventbridge";
import { CreateQueueCommand, GetQueueAttributesCommand, ReceiveMessageCommand } from "@aws-sdk/client-sqs";
import { expect, test } from "vitest";
import { DEMAND_REPORTED, FORWARDED_EVENTS, WAKER_SOURCE } from "../../../shared/api/events.ts";
import { agentArn } from "../../../shared/api/names.ts";
import { KEEP_ALIVE } from "../../../shared/api/route.ts";
import { HOUR, MINUTE } from "../../../shared/api/time.ts";
import { checkReach } from "../../../shared/aws/agent-function.ts";
import { deleteAlarm, describeAlarms, describeOwnAlarms, putAlarm } from "../../../shared/aws/alarms.ts";
import { publish } from "../../../shared/aws/events.ts";
import { flowDimensions, readTraffic } from "../../../shared/aws/metrics.ts";
import { sendMessages } from "../../../shared/aws/queue.ts";
import { MOTO_ACCOUNT } from "../../support/moto.ts";

const ELB = `arn:aws:elasticloadbalancing:us-east-1:${MOTO_ACCOUNT}`;
const loadBalancerArn = `${ELB}:loadbalancer/app/edge/1`;
const source = (group) => ({ loadBalancerArn, groupArn: `${ELB}:targetgroup/${group}/2` });
const BALANCER = { Name: "LoadBalancer", Value: "app/edge/1" };
const dimensionsOf = (group) => [BALANCER, { Name: "TargetGroup", Value: `targetgroup/${group}/2` }];
const START = Date.UTC(2026, 0, 13, 9);

const alarm = (name, fires) => ({
  name,
  description: `About ${name}`,
  sources: [source("web"), source("admin")],
  periodSeconds: 60,
  periods: 3,
  breaches: 2,
  fires,
  threshold: 4,
});

export function signalTests(cloud) {
  const { apis, owner } = cloud;
  const newQueue = async (QueueName) => (await owner.sqs.send(new CreateQueueCommand({ QueueName }))).QueueUrl;
  const attributesOf = async (QueueUrl) =>
    (await owner.sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ["All"] }))).Attributes;
  const receive = async (QueueUrl) =>
    (await owner.sqs.send(new ReceiveMessageCommand({ QueueUrl, MessageAttributeNames: ["All"] }))).Messages;

  test.each([
    ["atOrBelow", "LessThanOrEqualToThreshold", "breaching"],
    ["above", "GreaterThanThreshold", "notBreaching"],
  ])("an alarm that fires %s its threshold sums its sources", async (fires, ComparisonOperator, TreatMissingData) => {
    await putAlarm(apis.cloudWatch, alarm(fires, fires));
    const { MetricAlarms } = await owner.cloudWatch.send(new DescribeAlarmsCommand({ AlarmNames: [fires] }));
    const count = (Id, group) => ({
      Id,
      ReturnData: false,
      MetricStat: { Period: 60, Stat: "Sum", Metric: { MetricName: "RequestCount", Dimensions: dimensionsOf(group) } },
    });
    expect(MetricAlarms).toMatchObject([
      {
        ComparisonOperator,
        TreatMissingData,
        Threshold: 4,
        EvaluationPeriods: 3,
        DatapointsToAlarm: 2,
        Metrics: [{ Expression: "FILL(m0,0)+FILL(m1,0)", ReturnData: true }, count("m0", "web"), count("m1", "admin")],
      },
    ]);
  });

  test("alarms are read by name or as ebb's own, and deleted", async () => {
    for (const [AlarmName, StateValue] of Object.entries({
      "ebb/firing": "ALARM",
      "ebb/calm": "OK",
      theirs: "ALARM",
    })) {
      await putAlarm(apis.cloudWatch, alarm(AlarmName, "above"));
      await owner.cloudWatch.send(new SetAlarmStateCommand({ AlarmName, StateValue, StateReason: "test" }));
    }
    expect(Object.fromEntries(await describeAlarms(apis.cloudWatch, ["ebb/calm", "theirs", "none"]))).toEqual({
      "ebb/calm": { firing: false, description: "About ebb/calm" },
      theirs: { firing: true, description: "About theirs" },
    });
    expect((await describeOwnAlarms(apis.cloudWatch, "ALARM")).has("ebb/firing")).toBe(true);
    expect((await describeOwnAlarms(apis.cloudWatch, "ALARM")).has("theirs")).toBe(false);
    await deleteAlarm(apis.cloudWatch, "ebb/calm");
    await deleteAlarm(apis.cloudWatch, "ebb/calm");
    expect((await describeAlarms(apis.cloudWatch, ["ebb/calm"])).size).toBe(0);
  });

  test("traffic is read by the minute, from the right series", async () => {
    const point = (MetricName, Dimensions, minute, Value) => ({
      MetricName,
      Dimensions,
      Value,
      Timestamp: new Date(START + minute * MINUTE),
    });
    const requests = (group, minute, count) => point("RequestCount", dimensionsOf(group), minute, count);
    const put = (Namespace, ...MetricData) =>
      owner.cloudWatch.send(new PutMetricDataCommand({ Namespace, MetricData }));
    await put(
      "AWS/ApplicationELB",
      ...[requests("web", -1, 99), requests("web", 0, 5), requests("admin", 0, 1), requests("web", 3, 2)],
      ...[requests("waker", 1, 7), requests("other", 2, 99), point("ActiveConnectionCount", [BALANCER], 2, 4)],
      point("NewConnectionCount", [BALANCER], 2, 3),
    );
    const service = [
      { Name: "ClusterName", Value: "edge" },
      { Name: "ServiceName", Value: "web" },
    ];
    await put("AWS/ECS", point("CPUUtilization", service, 0, 10), point("CPUUtilization", service, 1, 30));
    const traffic = await readTraffic(apis.cloudWatch, {
      from: START + 20_000,
      now: START + 3 * MINUTE + 20_000,
      direct: [source("web"), source("admin"), source("silent")],
      viaWaker: [source("waker")],
      connections: [source("web")],
      cpuOf: { cluster: "edge", service: "web" },
    });
    expect(traffic).toEqual({
      start: START,
      direct: [6, 0, 0, 2],
      viaWaker: [0, 7, 0, 0],
      connections: { active: [0, 0, 4, 0], opened: [0, 0, 3, 0] },
      meanCpuPercent: 20,
    });
  });

  test("a Network Load Balancer's flows are read by the dimensions that CloudWatch lists", async () => {
    const network = { ...source("tcp"), loadBalancerArn: `${ELB}:loadbalancer/net/edge/1` };
    expect(await flowDimensions(apis.cloudWatch, network)).toEqual({ LoadBalancer: "net/edge/1" });
    const own = { LoadBalancer: "net/edge/1", TargetGroup: "targetgroup/tcp/2" };
    const Dimensions = Object.entries(own).map(([Name, Value]) => ({ Name, Value }));
    const point = (MetricName, Value) => ({ MetricName, Dimensions, Value, Timestamp: new Date(START) });
    const MetricData = [point("NewFlowCount", 3), point("ActiveFlowCount", 5), point("ActiveFlowCount", 4)];
    await owner.cloudWatch.send(new PutMetricDataCommand({ Namespace: "AWS/NetworkELB", MetricData }));
    const counted = { ...network, flowDimensions: await flowDimensions(apis.cloudWatch, network) };
    expect(counted.flowDimensions).toEqual(own);
    const query = { from: START, now: START, direct: [counted], viaWaker: [], connections: [counted] };
    expect(await readTraffic(apis.cloudWatch, query)).toMatchObject({
      direct: [3],
      connections: { active: [5], opened: [3] },
    });
  });

  test("a published event matches the rule that forwards it", async () => {
    const queue = await newQueue("events");
    const EventBusName = "spoke";
    await owner.eventBridge.send(new CreateEventBusCommand({ Name: EventBusName }));
    const EventPattern = JSON.stringify(FORWARDED_EVENTS.Demand);
    await owner.eventBridge.send(new PutRuleCommand({ EventBusName, Name: "demand", EventPattern }));
    const Targets = [{ Id: "queue", Arn: (await attributesOf(queue)).QueueArn }];
    await owner.eventBridge.send(new PutTargetsCommand({ EventBusName, Rule: "demand", Targets }));
    const detail = { claim: "shop/web" };
    await publish(apis.eventBridge, { bus: EventBusName, source: WAKER_SOURCE, detailType: DEMAND_REPORTED, detail });
    expect((await receive(queue)).map(({ Body }) => JSON.parse(Body).detail)).toEqual([detail]);
  });

  test("more messages than fit a batch are queued, with their attributes and with delays that SQS allows", async () => {
    const queue = await newQueue("work");
    const later = Array.from({ length: 11 }, () => ({ body: "later", delayMs: HOUR }));
    await sendMessages(apis.sqs, queue, [...later, { body: "now", delayMs: -5000, attributes: { cause: "test" } }]);
    expect((await attributesOf(queue)).ApproximateNumberOfMessagesDelayed).toBe("11");
    expect(await receive(queue)).toMatchObject([
      { Body: "now", MessageAttributes: { cause: { StringValue: "test" } } },
    ]);
  });

  test("the agent's answer to a reach check is read", async () => {
    const reply = { unreachable: { "https://paris.example.com": "timed out" } };
    await cloud.moto.control("static/lambda-simple/response", { results: [JSON.stringify(reply)] });
    const agent = agentArn({ account: MOTO_ACCOUNT, region: "us-east-1" });
    expect(await checkReach(apis.lambda, agent, KEEP_ALIVE)).toEqual(reply);
  });
}
