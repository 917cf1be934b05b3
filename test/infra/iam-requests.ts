import { prefixed } from "./iam.ts";

const SERVICES = {
  accelerators: "globalaccelerator",
  appScaling: "application-autoscaling",
  autoScaling: "autoscaling",
  cloudFront: "cloudfront",
  cloudTrail: "cloudtrail",
  cloudWatch: "cloudwatch",
  dynamo: "dynamodb",
  elb: "elasticloadbalancing",
  eventBridge: "events",
  waf: "wafv2",
};
const GLOBAL_REGIONS = { iam: "us-east-1", route53: "us-east-1", accelerators: "us-west-2" };

/** The adapters' commands that the `ebb` command sends, and no handler does. */
export const ONLY_FOR_PEOPLE = [
  "ListDistributions",
  "ListRules",
  "GetFunctionConfiguration",
  "DescribeTrails",
  "GetTrailStatus",
  "GetEventSelectors",
];

const tagsOf = (tags = []) => Object.fromEntries(tags.map(({ Key, Value }) => [Key, Value]));
const existing = (resource, tags, context = {}) => ({
  resource,
  context: { ...prefixed("aws:ResourceTag", tags), ...context },
});
const tagging = (tags) => ({ ...prefixed("aws:RequestTag", tagsOf(tags)), "aws:TagKeys": tags?.map(({ Key }) => Key) });

function ecsAndScaling(input, region, arn) {
  const groups = [...region.providers.values()].map(({ group }) => group);
  const onGroup = (matches, context) => {
    const { name, tags } = groups.find(matches);
    return existing(arn("autoscaling", `autoScalingGroup:id:autoScalingGroupName/${name}`), tags, context);
  };
  const tagGroup = () => onGroup(({ name }) => name === input.Tags[0].ResourceId, tagging(input.Tags));
  const inCluster = () => ({ resource: "*", context: { "ecs:cluster": arn("ecs", `cluster/${input.cluster}`) } });
  return {
    UpdateService: () => {
      const service = region.services.get(`${input.cluster}/${input.service}`);
      return existing(service.arn, service.settings.tags);
    },
    ListTasks: inCluster,
    DescribeTasks: inCluster,
    UpdateContainerInstancesState: () => input.containerInstances.map((resource) => ({ resource })),
    RegisterScalableTarget: () => {
      const target = region.scalableTargets.get(input.ResourceId);
      return existing(target.arn, target.settings.tags);
    },
    UpdateAutoScalingGroup: () => onGroup(({ name }) => name === input.AutoScalingGroupName),
    TerminateInstanceInAutoScalingGroup: () => onGroup(({ instances }) => instances.has(input.InstanceId)),
    CreateOrUpdateTags: tagGroup,
    DeleteTags: tagGroup,
  };
}

function loadBalancing(input, { elb }, arn) {
  const onGroup = (groupArn, context) => existing(groupArn, elb.groups.get(groupArn)?.tags, context);
  const tagAtCreation = (resource, creation) => ({
    action: "elasticloadbalancing:AddTags",
    resource,
    context: { ...tagging(input.Tags), "elasticloadbalancing:CreateAction": creation },
  });
  return {
    CreateRule: () => [
      existing(input.ListenerArn, elb.listeners.get(input.ListenerArn).tags, tagging(input.Tags)),
      tagAtCreation(`${input.ListenerArn.replace(":listener/", ":listener-rule/")}/*`, "CreateRule"),
      ...input.Actions.filter(({ Type }) => Type === "authenticate-cognito").map(() => ({
        action: "cognito-idp:DescribeUserPoolClient",
        resource: arn("cognito-idp", "userpool/users"),
        context: { "aws:ViaAWSService": true },
      })),
    ],
    DeleteRule: () => {
      const rules = [...elb.listeners.values()].flatMap((listener) => listener.rules);
      return existing(input.RuleArn, rules.find((rule) => rule.arn === input.RuleArn)?.tags);
    },
    CreateTargetGroup: () => {
      const resource = arn("elasticloadbalancing", `targetgroup/${input.Name}/*`);
      return [{ resource, context: tagging(input.Tags) }, tagAtCreation(resource, "CreateTargetGroup")];
    },
    ModifyTargetGroupAttributes: () => onGroup(input.TargetGroupArn),
    RegisterTargets: () => onGroup(input.TargetGroupArn),
    DeregisterTargets: () => onGroup(input.TargetGroupArn),
    DeleteTargetGroup: () => onGroup(input.TargetGroupArn),
    RemoveTags: () => input.ResourceArns.map((each) => onGroup(each, { "aws:TagKeys": input.TagKeys })),
  };
}

function databases(input, region) {
  const onDatabase = () => {
    const { arn, tags } = region.databases.get(input.DBInstanceIdentifier ?? input.DBClusterIdentifier);
    return existing(arn, tags);
  };
  return {
    StopDBInstance: onDatabase,
    StartDBInstance: onDatabase,
    StopDBCluster: onDatabase,
    StartDBCluster: onDatabase,
  };
}

function storageAndMessages(input, arn, queueArns) {
  const onItem = ({ TableName, IndexName, Key, Item, ExpressionAttributeValues }) => {
    const { id, subject, claim } = Key ?? Item ?? {};
    return {
      resource: arn("dynamodb", `table/${TableName}${IndexName ? `/index/${IndexName}` : ""}`),
      context: { "dynamodb:LeadingKeys": (id ?? subject ?? claim ?? ExpressionAttributeValues?.[":key"])?.S },
    };
  };
  const onParameter = (name) => ({ resource: arn("ssm", `parameter${name}`) });
  const onQueue = (action) => () => ({
    action,
    resource: queueArns[input.QueueUrl] ?? arn("sqs", input.QueueName ?? input.QueueUrl.split("/").at(-1)),
  });
  const onTable = ["GetItem", "PutItem", "UpdateItem", "DeleteItem", "Scan", "Query"].map((name) => [
    name,
    () => onItem(input),
  ]);
  return {
    ...Object.fromEntries(onTable),
    TransactWriteItems: () =>
      input.TransactItems.flatMap(Object.entries).map(([kind, write]) => ({
        action: `dynamodb:${kind}Item`,
        ...onItem(write),
      })),
    GetParameters: () => input.Names.map(onParameter),
    GetParametersByPath: () => onParameter(input.Path),
    PutParameter: () => onParameter(input.Name),
    DeleteParameters: () => input.Names.map(onParameter),
    SendMessageBatch: onQueue("sqs:SendMessage"),
    GetQueueUrl: onQueue("sqs:GetQueueUrl"),
    GetQueueAttributes: onQueue("sqs:GetQueueAttributes"),
    GetFunctionConfiguration: () => ({ resource: input.FunctionName }),
    ReceiveMessage: onQueue("sqs:ReceiveMessage"),
    DeleteMessageBatch: onQueue("sqs:DeleteMessage"),
    PutEvents: () =>
      input.Entries.map(({ EventBusName, Source }) => ({
        resource: arn("events", `event-bus/${EventBusName}`),
        context: { "events:source": Source },
      })),
    Invoke: () => ({ action: "lambda:InvokeFunction", resource: input.FunctionName }),
    FilterLogEvents: () => ({ resource: arn("logs", `log-group:${input.logGroupName}:log-stream:`) }),
    PutMetricData: () => ({ resource: "*", context: { "cloudwatch:namespace": input.Namespace } }),
    PutMetricAlarm: () => ({
      resource: arn("cloudwatch", `alarm:${input.AlarmName}`),
      context: { "cloudwatch:AlarmActions": input.AlarmActions ?? input.OKActions ?? input.InsufficientDataActions },
    }),
    DeleteAlarms: () => input.AlarmNames.map((name) => ({ resource: arn("cloudwatch", `alarm:${name}`) })),
  };
}

function taskRoles(input, { place }) {
  const onRole = () => ({ resource: `arn:aws:iam::${place.account}:role/tasks/${input.RoleName}` });
  const onPolicy = () => ({ resource: input.PolicyArn });
  return {
    ListRolePolicies: onRole,
    ListAttachedRolePolicies: onRole,
    GetRolePolicy: onRole,
    GetPolicy: onPolicy,
    GetPolicyVersion: onPolicy,
  };
}

/**
 * What IAM is asked for a call, with the tags that the simulated resources have at that moment.
 * Other reads are taken to need every resource, which is the most that they could.
 */
export function requestsFor({ api, operation, input }, region, queueArns) {
  const { arn } = region.place;
  const describe = {
    ...ecsAndScaling(input, region, arn),
    ...loadBalancing(input, region, arn),
    ...databases(input, region),
    ...storageAndMessages(input, arn, queueArns),
    ...taskRoles(input, region),
  }[operation];
  if (!describe && !/^(Describe|List|Get)/.test(operation)) throw new Error(`Say what IAM is asked for ${operation}.`);
  return [describe?.() ?? { resource: "*" }].flat().map((request) => ({
    action: `${SERVICES[api] ?? api}:${operation}`,
    ...request,
    context: { "aws:RequestedRegion": GLOBAL_REGIONS[api] ?? region.place.region, ...request.context },
  }));
}
