import type { PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { HubConfig } from "../../shared/api/config-hub.ts";
import {
  type Location,
  restoreFunctionArn,
  TAGS,
  WAKER_GROUP_PREFIX,
  WAKER_SERVICE,
  WAKER_TABLE,
} from "../../shared/api/names.ts";
import { RESTORE_PATH } from "../../shared/api/restore-record.ts";
import { WAKER_ITEMS } from "../../shared/store/dynamo-waker-store.ts";
import { regionalArn } from "../common/names.ts";
import { allow, type Conditions, onlyValues, tagged } from "../common/statements.ts";

function scale(spoke: Location, conditions?: Conditions): PolicyStatement[] {
  const services = regionalArn("ecs", spoke, "service/*");
  const targets = regionalArn("application-autoscaling", spoke, "scalable-target/*");
  return [
    allow("SetTaskCount", ["ecs:UpdateService"], [services], conditions),
    allow("SetScalingFloor", ["application-autoscaling:RegisterScalableTarget"], [targets], conditions),
    // Application Auto Scaling first tries these in the caller's name, with invalid input that may name no resource.
    allow(
      "PassScalingChecks",
      ["ecs:UpdateService", "cloudwatch:PutMetricAlarm", "cloudwatch:DeleteAlarms", "cloudwatch:DescribeAlarms"],
      ["*"],
      { Bool: { "aws:ViaAWSService": "true" } },
    ),
  ];
}

/** What both the hub and the waker need to set the task count and scaling floor of a service that has opted in. */
export function scaleServices(spoke: Location): PolicyStatement[] {
  return scale(spoke, tagged(TAGS.namespace));
}

/** For the restore function alone. */
export function scaleAnyService(spoke: Location): PolicyStatement[] {
  return scale(spoke);
}

export function askToRestore(spoke: Location): PolicyStatement {
  return allow("RestoreUntagged", ["lambda:InvokeFunction"], [restoreFunctionArn(spoke)]);
}

/** The actions are Parameter Store's, such as `GetParameters`. A listing is judged by its path alone. */
export function useRestoreRecords(spoke: Location, ...actions: string[]): PolicyStatement {
  const path = regionalArn("ssm", spoke, `parameter${RESTORE_PATH}`);
  return allow(
    "UseRestoreRecords",
    actions.map((action) => `ssm:${action}`),
    [path, `${path}/*`],
  );
}

export function wakerServiceArn(spoke: Location): string {
  return regionalArn("ecs", spoke, `service/${WAKER_SERVICE.cluster}/${WAKER_SERVICE.service}`);
}

export function wakerGroupArns(spoke: Location): string[] {
  return [regionalArn("elasticloadbalancing", spoke, `targetgroup/${WAKER_GROUP_PREFIX}*/*`)];
}

export function anyGroupArns(spoke: Location): string[] {
  return [regionalArn("elasticloadbalancing", spoke, "targetgroup/*")];
}

type TargetChange = "RegisterTargets" | "DeregisterTargets";

/** IAM cannot say which targets, so only the code keeps these to the waker's own. */
export function changeJoinedTargets(spoke: Location, ...names: TargetChange[]): PolicyStatement {
  const actions = names.map((name) => `elasticloadbalancing:${name}`);
  return allow("InOptedInGroups", actions, anyGroupArns(spoke), tagged(TAGS.join));
}

/** Also in the groups that ebb made. */
export function changeTargets(spoke: Location, ...names: TargetChange[]): PolicyStatement[] {
  const actions = names.map((name) => `elasticloadbalancing:${name}`);
  return [
    changeJoinedTargets(spoke, ...names),
    allow("InOwnGroups", actions, wakerGroupArns(spoke), tagged(TAGS.claim)),
  ];
}

function wakerTable(spoke: Location): string[] {
  return [regionalArn("dynamodb", spoke, `table/${WAKER_TABLE}`)];
}

/** One action on some kinds of item in the waker's table. */
export function onItems(
  sid: string,
  spoke: Location,
  action: "GetItem" | "PutItem" | "UpdateItem",
  ...kinds: (keyof typeof WAKER_ITEMS)[]
): PolicyStatement {
  const keys = kinds.map((kind) => `${WAKER_ITEMS[kind]}*`);
  return allow(sid, [`dynamodb:${action}`], wakerTable(spoke), onlyValues("dynamodb:LeadingKeys", keys));
}

/** IAM cannot confine a scan to some keys. */
export function listRoutes(spoke: Location): PolicyStatement {
  return allow("ListRoutes", ["dynamodb:Scan"], wakerTable(spoke));
}

export function countChanges(spoke: Location): PolicyStatement {
  return onItems("CountChanges", spoke, "UpdateItem", "changes");
}

export function keepRoutes(spoke: Location): PolicyStatement[] {
  return [listRoutes(spoke), onItems("WriteRoutes", spoke, "PutItem", "route"), countChanges(spoke)];
}

/** The count that an owner last asked for, and the route that says when the sleep began. */
export function readOwnersStops(spoke: Location): PolicyStatement {
  return onItems("ReadOwnersStops", spoke, "GetItem", "ownersCount", "route");
}

/** Reading and moving the item that says which of two hubs the spoke obeys. */
export function keepLeaderRecord({ standby }: HubConfig, spoke: Location): PolicyStatement[] {
  const item = onlyValues("dynamodb:LeadingKeys", [WAKER_ITEMS.leader]);
  return standby ? [allow("KeepAppointment", ["dynamodb:GetItem", "dynamodb:PutItem"], wakerTable(spoke), item)] : [];
}
