import { CustomResource, Duration } from "aws-cdk-lib";
import { Construct } from "constructs";
import type { Operations } from "../../shared/api/config.ts";
import { UPGRADE_TIMEOUT_MS } from "../../shared/api/limits.ts";
import type { Location } from "../../shared/api/names.ts";
import { MINUTE } from "../../shared/api/time.ts";
import { HandlerFunction } from "../common/handler-function.ts";
import { acknowledge } from "../common/stack.ts";
import { allow } from "../common/statements.ts";

export interface UpgradeProps {
  spoke: Location;
  operations: Operations;
  /** It looks as late as it can, since a hub of the earlier release can start a sleep until its role changes. */
  after: Construct[];
}

const READS = ["elasticloadbalancing:DescribeTags", "elasticloadbalancing:DescribeTargetGroups"];

/**
 * Fails an update from an earlier release while a listener rule still leads to its Lambda waker. CloudFormation deletes
 * that only once all else has succeeded. The teardown function cannot back this: a rollback would give that function
 * its old code, which would take this resource's deletion for the stack's.
 */
export class Upgrade extends Construct {
  constructor(scope: Construct, id: string, { spoke, operations, after }: UpgradeProps) {
    super(scope, id);
    const handler = new HandlerFunction(this, "Handler", {
      entry: "upgrade",
      operations,
      timeoutMs: UPGRADE_TIMEOUT_MS,
      statements: [allow("Observe", READS, ["*"], { StringEquals: { "aws:RequestedRegion": spoke.region } })],
      options: { description: "Waits until no service sleeps behind the Lambda waker of an earlier release of ebb" },
    });
    acknowledge(handler.role, { "AwsSolutions-IAM5": "Describe calls take no resource." });
    const resource = new CustomResource(this, "Resource", {
      resourceType: "Custom::EbbUpgrade",
      serviceToken: handler.function.functionArn,
      serviceTimeout: Duration.millis(UPGRADE_TIMEOUT_MS + 5 * MINUTE),
    });
    resource.node.addDependency(...after);
  }
}
