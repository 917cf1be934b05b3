import { ApplicationAutoScalingClient } from "@aws-sdk/client-application-auto-scaling";
import { AutoScalingClient } from "@aws-sdk/client-auto-scaling";
import { CloudWatchClient } from "@aws-sdk/client-cloudwatch";
import { CloudWatchLogsClient } from "@aws-sdk/client-cloudwatch-logs";
import { ECSClient } from "@aws-sdk/client-ecs";
import { ElasticLoadBalancingV2Client } from "@aws-sdk/client-elastic-load-balancing-v2";
import { IAMClient } from "@aws-sdk/client-iam";
import { SQSClient } from "@aws-sdk/client-sqs";
import { inputFromAccount, type Place } from "../../shared/advise/account.ts";
import type { AdviceInput } from "../../shared/advise/candidates.ts";
import type { Config } from "../../shared/api/config.ts";
import { counted } from "../../shared/api/format.ts";
import { InputError } from "../../shared/input/input-error.ts";
import type { Prices } from "../../shared/operate/prices.ts";
import type { AdviseOptions } from "../commands/try.ts";
import { progress } from "../common/terminal.ts";
import { CLIENT_TIMEOUTS, regionFor } from "../connect/aws.ts";
import { explained } from "../connect/aws-errors.ts";
import { connect } from "../connect/connect.ts";

const DEFAULT_DAYS = 14;
// Reading a whole account can hit AWS's rate limits.
const ATTEMPTS = 8;

/** Uses the caller's own credentials, since ebb's roles may not exist yet. */
async function regionOf(profile: string | undefined, named: string | undefined): Promise<Place> {
  const region = await regionFor({ profile, region: named }, undefined);
  const settings = { region, profile, maxAttempts: ATTEMPTS, ...CLIENT_TIMEOUTS };
  const apis = {
    ecs: new ECSClient(settings),
    elb: new ElasticLoadBalancingV2Client(settings),
    appScaling: new ApplicationAutoScalingClient(settings),
    autoScaling: new AutoScalingClient(settings),
    cloudWatch: new CloudWatchClient(settings),
    iam: new IAMClient(settings),
    logs: new CloudWatchLogsClient(settings),
    sqs: new SQSClient(settings),
  };
  return { name: region, apis };
}

async function placesOf({
  profile,
  region,
  config,
  local,
}: AdviseOptions): Promise<{ places: Place[]; now: number; config?: Config }> {
  if (config !== undefined || local) {
    if (region)
      throw new InputError("--region cannot be used with --config, which lists the spokes. Give one of them.");
    const installation = await connect({ profile, config, local });
    const deployed = await installation.config();
    const places = deployed.spokes.map((spoke) => ({ name: spoke.name, apis: installation.access(spoke, "auditor") }));
    return { places, now: installation.clock.now(), config: deployed };
  }
  if (profile === undefined && region === undefined) {
    throw new InputError(
      "Say what to advise on: --trace FILE, or an AWS account with --region, --profile or --config.",
    );
  }
  const regions = [...new Set(region ?? [undefined])];
  return { places: await Promise.all(regions.map((each) => regionOf(profile, each))), now: Date.now() };
}

export async function readAccount(
  options: AdviseOptions,
  prices: Prices,
  wanted: (name: string) => boolean,
): Promise<AdviceInput> {
  const { days = DEFAULT_DAYS, requestsPerTask, profile = process.env.AWS_PROFILE } = options;
  let region = "";
  const { config, ...where } = await placesOf(options);
  const source = await inputFromAccount({
    ...where,
    days,
    prices,
    requestsPerTask,
    wanted,
    onPlace: (name) => {
      region = name;
      progress("action", `Reading ${counted(days, "day")} of the services in ${name}`);
    },
  }).catch((error: unknown) => {
    throw explained(error, { region, profile });
  });
  return { ...source, config };
}
