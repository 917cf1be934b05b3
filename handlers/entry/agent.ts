import { ApplicationAutoScalingClient } from "@aws-sdk/client-application-auto-scaling";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { ECSClient } from "@aws-sdk/client-ecs";
import { ElasticLoadBalancingV2Client } from "@aws-sdk/client-elastic-load-balancing-v2";
import { EventBridgeClient } from "@aws-sdk/client-eventbridge";
import { SSMClient } from "@aws-sdk/client-ssm";
import { WAKER_TABLE } from "../../shared/api/names.ts";
import { SECOND, systemClock } from "../../shared/api/time.ts";
import type { Ec2 } from "../../shared/aws/apis.ts";
import { timeouts } from "../../shared/aws/client-settings.ts";
import { DynamoWakerStore } from "../../shared/store/dynamo-waker-store.ts";
import { nodeTransport } from "../../shared/waker/transport.ts";
import { wakerEnvironment } from "../environment.ts";
import { powertools } from "../powertools.ts";
import { wakerHandler } from "../waker.ts";

const settings = wakerEnvironment.parse(process.env);
// A client is waiting, and each of these calls has a fallback or comes round again.
const impatient = { ...timeouts(2 * SECOND), maxAttempts: 2 };

let ec2: Promise<Ec2> | undefined;

/** EC2's client is larger than all the rest together, and only tasks in bridge or host mode need it. */
async function sendToEc2(command: Parameters<Ec2["send"]>[0]): Promise<unknown> {
  ec2 ??= import("./ec2.ts").then(({ EC2Client }) => new EC2Client(impatient));
  return (await ec2).send(command);
}

export const handler = wakerHandler(
  {
    spoke: settings.EBB_SPOKE,
    limits: { holdsPerSpoke: settings.EBB_HOLDS_PER_SPOKE, holdsPerService: settings.EBB_HOLDS_PER_SERVICE },
    apis: {
      ecs: new ECSClient(impatient),
      appScaling: new ApplicationAutoScalingClient(impatient),
      elb: new ElasticLoadBalancingV2Client(impatient),
      ec2: { send: sendToEc2 as Ec2["send"] },
      ssm: new SSMClient(impatient),
      eventBridge: new EventBridgeClient(impatient),
    },
    store: new DynamoWakerStore(new DynamoDBClient(impatient), WAKER_TABLE),
    transport: nodeTransport({ now: systemClock.now }),
    clock: systemClock,
  },
  powertools("waker"),
);
