import { ElasticLoadBalancingV2Client } from "@aws-sdk/client-elastic-load-balancing-v2";
import { systemClock } from "../../shared/api/time.ts";
import { timeouts } from "../../shared/aws/client-settings.ts";
import { respondToCloudFormation } from "../custom-resource.ts";
import { powertools } from "../powertools.ts";
import { upgradeHandler } from "../upgrade.ts";

export const handler = upgradeHandler(
  { elb: new ElasticLoadBalancingV2Client(timeouts()), clock: systemClock, respond: respondToCloudFormation },
  powertools("upgrade"),
);
