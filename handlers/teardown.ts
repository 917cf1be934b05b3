import { type TeardownContext, tearDown } from "../shared/operate/restore/teardown.ts";
import { type CustomResourceHandler, customResourceHandler, type Respond } from "./custom-resource.ts";
import { type Powertools, telemetryFrom } from "./powertools.ts";

export interface TeardownParts extends Omit<TeardownContext, "telemetry"> {
  respond: Respond;
}

/** Backs a custom resource that does nothing until it is deleted. */
export function teardownHandler({ respond, ...parts }: TeardownParts, tools: Powertools): CustomResourceHandler {
  const context = { ...parts, telemetry: telemetryFrom(tools) };
  return customResourceHandler(
    { physicalId: "ebb-teardown", actsOn: "Delete", act: () => tearDown(context), respond },
    tools,
  );
}
