import { ApplicationAutoScalingClient } from "@aws-sdk/client-application-auto-scaling";
import { AutoScalingClient } from "@aws-sdk/client-auto-scaling";
import { CloudWatchClient } from "@aws-sdk/client-cloudwatch";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { ECSClient } from "@aws-sdk/client-ecs";
import { ElasticLoadBalancingV2Client } from "@aws-sdk/client-elastic-load-balancing-v2";
import { LambdaClient } from "@aws-sdk/client-lambda";
import { RDSClient } from "@aws-sdk/client-rds";
import { SSMClient } from "@aws-sdk/client-ssm";
import { RESTORE_TIMEOUT_MS } from "../../shared/api/limits.ts";
import { WAKER_TABLE } from "../../shared/api/names.ts";
import { systemClock } from "../../shared/api/time.ts";
import { timeouts } from "../../shared/aws/client-settings.ts";
import { DynamoWakerStore } from "../../shared/store/dynamo-waker-store.ts";
import { respondToCloudFormation } from "../custom-resource.ts";
import { teardownEnvironment } from "../environment.ts";
import { powertools } from "../powertools.ts";
import { teardownHandler } from "../teardown.ts";

const settings = teardownEnvironment.parse(process.env);

export const handler = teardownHandler(
  {
    spoke: { name: settings.EBB_SPOKE, settle: settings.EBB_SETTLE },
    apis: {
      ecs: new ECSClient(timeouts()),
      autoScaling: new AutoScalingClient(timeouts()),
      appScaling: new ApplicationAutoScalingClient(timeouts()),
      elb: new ElasticLoadBalancingV2Client(timeouts()),
      cloudWatch: new CloudWatchClient(timeouts()),
      lambda: new LambdaClient(timeouts(2 * RESTORE_TIMEOUT_MS)),
      ssm: new SSMClient(timeouts()),
      rds: new RDSClient(timeouts()),
      wakerStore: new DynamoWakerStore(new DynamoDBClient(timeouts()), WAKER_TABLE),
    },
    clock: systemClock,
    respond: respondToCloudFormation,
  },
  powertools("teardown"),
);
