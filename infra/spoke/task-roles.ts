import type { PolicyStatement } from "aws-cdk-lib/aws-iam";
import { type Location, partitionOf } from "../../shared/api/names.ts";
import { allow } from "../common/statements.ts";

/** To see what a service may consume. IAM is global, so these have no condition on the region. */
export function readTaskRoles({ account, region }: Location): PolicyStatement[] {
  const arn = (owner: string, type: string): string => `arn:${partitionOf(region)}:iam::${owner}:${type}/*`;
  const ofRoles = ["iam:GetRolePolicy", "iam:ListAttachedRolePolicies", "iam:ListRolePolicies"];
  const policies = [arn(account, "policy"), arn("aws", "policy")];
  return [
    allow("ReadTaskRoles", ofRoles, [arn(account, "role")]),
    allow("ReadTheirPolicies", ["iam:GetPolicy", "iam:GetPolicyVersion"], policies),
  ];
}
