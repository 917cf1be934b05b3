import { awaitLambdaWakerUnused, type UpgradeContext } from "../shared/operate/lambda-waker.ts";
import { type CustomResourceHandler, customResourceHandler, type Respond } from "./custom-resource.ts";
import { type Powertools, telemetryFrom } from "./powertools.ts";

export interface UpgradeParts extends Omit<UpgradeContext, "telemetry"> {
  respond: Respond;
}

/** Backs a custom resource that does nothing once it is created, which is in the update that deletes the Lambda waker. */
export function upgradeHandler({ respond, ...parts }: UpgradeParts, tools: Powertools): CustomResourceHandler {
  const context = { ...parts, telemetry: telemetryFrom(tools) };
  return customResourceHandler(
    { physicalId: "ebb-upgrade", actsOn: "Create", act: () => awaitLambdaWakerUnused(context), respond },
    tools,
  );
}
