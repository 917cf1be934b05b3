import { describeError } from "../api/errors.ts";
import { UPGRADE_TIMEOUT_MS } from "../api/limits.ts";
import { localName } from "../api/names.ts";
import type { Telemetry } from "../api/telemetry.ts";
import { type Clock, MINUTE, SECOND } from "../api/time.ts";
import type { Elb } from "../aws/apis.ts";
import { identifyWakerGroups, listWakerGroups } from "../aws/waker-groups.ts";

const POLL_MS = 10 * SECOND;
// Time for the last round, and for the answer to CloudFormation.
const MARGIN_MS = 2 * MINUTE;
// CloudFormation takes 4,096 bytes in all.
const LONGEST_REASON = 1000;
const FIX =
  "Deploy the hub first (ebb-control-plane), wait until ebb status shows these services awake, and deploy this stack again.";

export interface UpgradeContext {
  elb: Elb;
  clock: Clock;
  telemetry: Telemetry;
}

/** ELB names a group's load balancer only while one of its rules leads there. */
async function servicesBehindLambda(elb: Elb): Promise<string[]> {
  const groups = await listWakerGroups(elb);
  const inUse = groups.filter((group) => group.targetType === "lambda" && group.loadBalancerArns.length > 0);
  return [...new Set((await identifyWakerGroups(elb, inUse)).map(({ identity }) => localName(identity)))];
}

/** Holds up the update that deletes an earlier release's Lambda waker, until the hub has woken every service behind it. */
export async function awaitLambdaWakerUnused({
  elb,
  clock,
  telemetry,
}: UpgradeContext): Promise<{ done: boolean; reason: string }> {
  const until = clock.now() + UPGRADE_TIMEOUT_MS - MARGIN_MS;
  for (; ; await clock.sleep(POLL_MS)) {
    const obstacle = await servicesBehindLambda(elb).then(
      (services) =>
        services.length > 0 ? `${FIX} A listener rule still leads to it for ${services.join(", ")}.` : undefined,
      (error: unknown) => `The target groups could not be read, so deploy again. ${describeError(error)}`,
    );
    if (!obstacle) return { done: true, reason: "No listener rule leads to a Lambda waker." };
    const reason = `The Lambda waker stays. ${obstacle}`.slice(0, LONGEST_REASON);
    telemetry.info(reason);
    if (clock.now() >= until) return { done: false, reason };
  }
}
