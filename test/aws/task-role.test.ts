import fc from "fast-check";
import { expect, test } from "vitest";
import { parsePolicy, taskRolePolicies } from "../../shared/aws/task-role.ts";
import { covers, overlap } from "../../shared/demand/queues/patterns.ts";
import { consumedByRole } from "../../shared/demand/queues/role.ts";
import { like } from "../infra/iam.ts";
import { awsError, fake } from "./fake.ts";

const HERE = { account: "111122223333", region: "eu-west-1" };
const arn = (service, resource) => `arn:aws:${service}:${HERE.region}:${HERE.account}:${resource}`;
const [JOBS, MAIL] = [arn("sqs", "jobs"), arn("sqs", "mail.fifo")];
const RECEIVE = "sqs:ReceiveMessage";
const variable = (name) => `\${${name}}`;

const allow = (Action, Resource, rest) => ({ Effect: "Allow", Action, Resource, ...rest });
const deny = (Action, Resource, rest) => ({ Effect: "Deny", Action, Resource, ...rest });
const IF = { Condition: { Bool: { "aws:SecureTransport": false } } };

function consumed(Statement) {
  const { queues, unwatched } = consumedByRole(
    "app",
    parsePolicy(encodeURIComponent(JSON.stringify({ Statement }))),
    HERE,
  );
  return [...queues, ...(unwatched.join().match(/SQS|Kinesis|DynamoDB|Kafka|Step Functions/g) ?? [])];
}

test.each([
  ["one statement that is no list", allow(RECEIVE, JOBS), ["jobs"]],
  ["a wildcard in the action, in any case", [allow("SQS:rec*", [JOBS, MAIL])], ["jobs", "mail.fifo"]],
  ["sending only", [allow(["sqs:Send*", "sqs:Get*", "kinesis:Put*", "kafka-cluster:WriteData"], "*")], []],
  ["a wildcard in the name", [allow(RECEIVE, arn("sqs", "job?"))], ["SQS"]],
  ["a wildcard for the region", [allow(RECEIVE, JOBS.replace(HERE.region, "*"))], ["jobs", "SQS"]],
  ["another region", [allow(RECEIVE, JOBS.replace(HERE.region, "us-east-1"))], ["SQS"]],
  ["another account", [allow(RECEIVE, JOBS.replace(HERE.account, "999999999999"))], ["SQS"]],
  ["a policy variable", [allow(RECEIVE, arn("sqs", variable("aws:PrincipalTag/queue")))], ["SQS"]],
  ["everything", [allow("*", "*")], ["SQS", "Kinesis", "DynamoDB", "Kafka", "Step Functions"]],
  ["every action on other things", [allow("*", ["arn:aws:s3:::*", "arn:aws:states:*:*:stateMachine:*"])], []],
  ["NotAction that leaves it in", [allow(undefined, JOBS, { NotAction: "iam:*" })], ["jobs"]],
  ["NotAction that leaves it out", [allow(undefined, JOBS, { NotAction: "sqs:Rec*" })], []],
  ["NotResource of one queue", [allow(RECEIVE, undefined, { NotResource: JOBS })], ["SQS"]],
  ["NotResource of all queues", [allow(RECEIVE, undefined, { NotResource: "arn:aws:sqs:*" })], []],
  ["a Deny of one queue", [allow(RECEIVE, [JOBS, MAIL]), deny("sqs:*", arn("sqs", "m*"))], ["jobs"]],
  ["a Deny of part of a wildcard", [allow(RECEIVE, arn("sqs", "j*")), deny(RECEIVE, arn("sqs", "j?"))], ["SQS"]],
  ["a Deny of all queues", [allow("sqs:*", "*"), deny(RECEIVE, "arn:aws:sqs:*:*:*")], []],
  ["a Deny of all but one", [allow("sqs:*", "*"), deny(RECEIVE, undefined, { NotResource: JOBS })], ["jobs"]],
  ["a Deny of all but sending", [allow("*", "*"), deny(undefined, "*", { NotAction: "sqs:SendMessage" })], []],
  ["conditions", [allow(RECEIVE, JOBS, IF), deny("*", "*", IF)], ["jobs"]],
  ["a Deny with a variable", [allow(RECEIVE, JOBS), deny(RECEIVE, arn("sqs", variable("aws:username")))], ["jobs"]],
  ["a table", [allow("dynamodb:*", ["arn:aws:dynamodb:*:*:table/t", arn("dynamodb", "table/t/index/*")])], []],
  ["its stream", [allow("dynamodb:Get*", arn("dynamodb", "table/t/stream/2026-01-05T00:00:00.000"))], ["DynamoDB"]],
  ["fan-out", [allow("kinesis:SubscribeToShard", arn("kinesis", "stream/s/consumer/c:1"))], ["Kinesis"]],
  ["a topic", [allow("kafka-cluster:ReadData", arn("kafka", "topic/main/1-2/orders"))], ["Kafka"]],
  ["an activity", [allow("states:GetActivityTask", arn("states", "activity:resize"))], ["Step Functions"]],
])("a role with %s", (_, statements, expected) => {
  expect(consumed(statements)).toEqual(expected);
});

test("patterns are compared as IAM would match them", () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 4 });
  const pattern = text("a", "b", "*", "?");
  const agrees = (one, other, plain) => {
    expect(overlap(one, plain)).toBe(like(one, plain));
    if (like(one, plain) && like(other, plain)) expect(overlap(one, other)).toBe(true);
    if (covers(one, other) && like(other, plain)) expect(like(one, plain)).toBe(true);
  };
  fc.assert(fc.property(pattern, pattern, text("a", "b"), agrees), { seed: 1, numRuns: 1000 });
});

function readRole(GetRolePolicy) {
  const ecs = fake({ DescribeTaskDefinition: [{ taskDefinition: { taskRoleArn: "arn:aws:iam::1:role/tasks/app" } }] });
  const ListRolePolicies = [{ PolicyNames: [], Marker: "next" }, { PolicyNames: ["work"] }];
  return taskRolePolicies(
    { ecs, iam: fake({ ListRolePolicies, ListAttachedRolePolicies: [{}], GetRolePolicy }) },
    "app:1",
  );
}

test.each([
  ["denied", awsError("AccessDenied")],
  ["gone", awsError("NoSuchEntityException")],
  ["no JSON", { PolicyDocument: "%7B" }],
  ["badly encoded", { PolicyDocument: "%7" }],
  ["no policy", { PolicyDocument: '{"Statement":[{"Effect":"Maybe"}]}' }],
])("a policy that is %s leaves the role unread", async (_, reply) => {
  expect(await readRole([reply])).toEqual({ name: "app", unreadable: expect.any(String) });
});

test("a throttled read is an error, as another try may work", async () => {
  await expect(readRole([awsError("Throttling")])).rejects.toThrow("Throttling");
});
