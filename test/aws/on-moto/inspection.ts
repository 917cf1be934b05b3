import { CreateTrailCommand, PutEventSelectorsCommand, StartLoggingCommand } from "@aws-sdk/client-cloudtrail";
import { PutMetricAlarmCommand } from "@aws-sdk/client-cloudwatch";
import { CreateTargetGroupCommand } from "@aws-sdk/client-elastic-load-balancing-v2";
import { PutRuleCommand } from "@aws-sdk/client-eventbridge";
import { CreateRoleCommand } from "@aws-sdk/client-iam";
import { CreateFunctionCommand } from "@aws-sdk/client-lambda";
import { CreateQueueCommand, SendMessageCommand } from "@aws-sdk/client-sqs";
import { expect, test } from "vitest";
import { describeAgent } from "../../../shared/aws/agent-function.ts";
import { listAlarms } from "../../../shared/aws/alarm-definitions.ts";
import { listOrigins } from "../../../shared/aws/distributions.ts";
import { enabledRules } from "../../../shared/aws/events.ts";
import { describeQueue } from "../../../shared/aws/queue.ts";
import { listTargetGroups } from "../../../shared/aws/target-groups.ts";
import { describeTrail, listTrails } from "../../../shared/aws/trails.ts";
import { MOTO_ACCOUNT } from "../../support/moto.ts";

const signedFor = (service) => ({
  authorization: `AWS4-HMAC-SHA256 Credential=testing/20260101/us-east-1/${service}/aws4_request`,
});

/** The reads that only the `ebb` command makes. */
export function inspectionTests(cloud) {
  const { apis, owner } = cloud;

  test("a queue leads to its dead letters", async () => {
    const create = async (QueueName, Attributes) =>
      (await owner.sqs.send(new CreateQueueCommand({ QueueName, Attributes }))).QueueUrl;
    const dead = await create("dead");
    const deadLetterTargetArn = `arn:aws:sqs:us-east-1:${MOTO_ACCOUNT}:dead`;
    const live = await create("live", { RedrivePolicy: JSON.stringify({ deadLetterTargetArn, maxReceiveCount: 3 }) });
    await owner.sqs.send(new SendMessageCommand({ QueueUrl: dead, MessageBody: "lost" }));
    expect(await describeQueue(apis.sqs, live)).toEqual({ waiting: 0, deadLetterUrl: dead });
    expect(await describeQueue(apis.sqs, dead)).toEqual({ waiting: 1, deadLetterUrl: undefined });
  });

  test("a trail is found, and says whether it logs and what it selects", async () => {
    await fetch(`${cloud.moto.endpoint}/trail-logs`, { method: "PUT", headers: signedFor("s3") });
    const { TrailARN } = await owner.cloudTrail.send(
      new CreateTrailCommand({ Name: "all", S3BucketName: "trail-logs" }),
    );
    const select = (ReadWriteType) =>
      owner.cloudTrail.send(new PutEventSelectorsCommand({ TrailName: "all", EventSelectors: [{ ReadWriteType }] }));
    expect(await listTrails(apis.cloudTrail)).toEqual([TrailARN]);
    await select("ReadOnly");
    expect(await describeTrail(apis.cloudTrail, "all")).toEqual({ logging: false, selects: false });
    await select("WriteOnly");
    await owner.cloudTrail.send(new StartLoggingCommand({ Name: "all" }));
    expect(await describeTrail(apis.cloudTrail, "all")).toEqual({ logging: true, selects: true });
  });

  test("a rule that is turned off is left out", async () => {
    const EventPattern = JSON.stringify({ source: ["test"] });
    for (const [Name, State] of Object.entries({ "pass-on": "ENABLED", "pass-off": "DISABLED", other: "ENABLED" }))
      await owner.eventBridge.send(new PutRuleCommand({ Name, State, EventPattern }));
    expect(await enabledRules(apis.eventBridge, "pass-")).toEqual(["pass-on"]);
  });

  test("a function's state is read", async () => {
    const FunctionName = "inspected";
    expect(await describeAgent(apis.lambda, FunctionName)).toBeUndefined();
    const role = new CreateRoleCommand({ RoleName: "function", AssumeRolePolicyDocument: "{}" });
    const Role = (await owner.iam.send(role)).Role.Arn;
    await owner.lambda.send(
      new CreateFunctionCommand({ FunctionName, Role, PackageType: "Image", Code: { ImageUri: "waker:1" } }),
    );
    expect(await describeAgent(apis.lambda, FunctionName)).toMatchObject({ state: "Active" });
  });

  // moto lists a distribution without its origins, so the doctor's tests read those from the simulator.
  test("an account with no distribution has no origins", async () => {
    expect(await listOrigins(apis.cloudFront)).toEqual([]);
  });

  test("target groups are listed, with the Lambda waker's among them", async () => {
    const { TargetGroups } = await owner.elb.send(
      new CreateTargetGroupCommand({ Name: "function", TargetType: "lambda" }),
    );
    const groups = await listTargetGroups(apis.elb);
    expect(groups.find(({ arn }) => arn === TargetGroups[0].TargetGroupArn).targetType).toBe("lambda");
  });

  test("an alarm's metric, comparison and actions are read", async () => {
    await owner.cloudWatch.send(
      new PutMetricAlarmCommand({
        AlarmName: "team/no-targets",
        Namespace: "AWS/ApplicationELB",
        MetricName: "HealthyHostCount",
        Dimensions: [{ Name: "TargetGroup", Value: "targetgroup/web/1" }],
        Statistic: "Minimum",
        Period: 60,
        EvaluationPeriods: 1,
        ComparisonOperator: "LessThanThreshold",
        Threshold: 1,
        ActionsEnabled: true,
        AlarmActions: [`arn:aws:sns:us-east-1:${MOTO_ACCOUNT}:pager`],
      }),
    );
    expect(await listAlarms(apis.cloudWatch, "team/")).toMatchObject([
      {
        metrics: [{ name: "HealthyHostCount", dimensions: { TargetGroup: "targetgroup/web/1" } }],
        comparison: "LessThanThreshold",
        threshold: 1,
        missingData: "missing",
        actsOn: { alarm: true, insufficientData: false },
      },
    ]);
  });
}
