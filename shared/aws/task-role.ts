import { DescribeTaskDefinitionCommand } from "@aws-sdk/client-ecs";
import {
  GetPolicyCommand,
  GetPolicyVersionCommand,
  GetRolePolicyCommand,
  ListAttachedRolePoliciesCommand,
  ListRolePoliciesCommand,
} from "@aws-sdk/client-iam";
import * as z from "zod";
import { describeError, errorName } from "../api/errors.ts";
import type { PolicyStatement } from "../api/hidden-work.ts";
import { lastSegment } from "../api/names.ts";
import type { Ecs, Iam } from "./apis.ts";
import { isDenial } from "./failures.ts";
import { allPages } from "./paging.ts";
import { required } from "./replies.ts";

/** `unreadable` says why, if another try would not help. */
export type RolePolicies = { name: string } & ({ statements: PolicyStatement[] } | { unreadable: string });

const patterns = z.union([z.string().transform((one) => [one]), z.array(z.string())]).optional();

const statementSchema = z
  .object({
    Effect: z.enum(["Allow", "Deny"]),
    Action: patterns,
    NotAction: patterns,
    Resource: patterns,
    NotResource: patterns,
    Condition: z.record(z.string(), z.unknown()).default({}),
  })
  .transform(
    ({ Effect, Action, NotAction = [], Resource, NotResource = [], Condition }): PolicyStatement => ({
      allows: Effect === "Allow",
      actions: { not: !Action, patterns: Action ?? NotAction },
      resources: { not: !Resource, patterns: Resource ?? NotResource },
      conditional: Object.keys(Condition).length > 0,
    }),
  );

const documentSchema = z.object({ Statement: z.union([statementSchema, z.array(statementSchema)]) });

/** IAM URL-encodes a document, and the SDK leaves it so. */
export function parsePolicy(document: string): PolicyStatement[] {
  const json = document.trimStart().startsWith("{") ? document : decodeURIComponent(document);
  const { data } = documentSchema.safeParse(JSON.parse(json));
  if (!data) throw new SyntaxError("A policy is not in a form that ebb knows.");
  return [data.Statement].flat();
}

/** One call at a time, since IAM has one low rate limit for the whole account. */
async function policyDocuments(iam: Iam, RoleName: string): Promise<string[]> {
  const inline = await allPages(async (Marker?: string) => {
    const page = await iam.send(new ListRolePoliciesCommand({ RoleName, Marker }));
    return [page.PolicyNames, page.Marker];
  });
  const attached = await allPages(async (Marker?: string) => {
    const page = await iam.send(new ListAttachedRolePoliciesCommand({ RoleName, Marker }));
    return [page.AttachedPolicies, page.Marker];
  });
  const documents: (string | undefined)[] = [];
  for (const PolicyName of inline)
    documents.push((await iam.send(new GetRolePolicyCommand({ RoleName, PolicyName }))).PolicyDocument);
  for (const { PolicyArn } of attached) {
    const VersionId = (await iam.send(new GetPolicyCommand({ PolicyArn }))).Policy?.DefaultVersionId;
    documents.push((await iam.send(new GetPolicyVersionCommand({ PolicyArn, VersionId }))).PolicyVersion?.Document);
  }
  return documents.map((document) => required(document, "policy document"));
}

/** Undefined if its tasks have no role. A permissions boundary is not read, as it can only take rights away. */
export async function taskRolePolicies(
  { ecs, iam }: { ecs: Ecs; iam: Iam },
  taskDefinition: string,
): Promise<RolePolicies | undefined> {
  const reply = await ecs.send(new DescribeTaskDefinitionCommand({ taskDefinition }));
  const { taskRoleArn } = required(reply.taskDefinition, "taskDefinition");
  if (!taskRoleArn) return undefined;
  const name = lastSegment(taskRoleArn);
  try {
    return { name, statements: (await policyDocuments(iam, name)).flatMap(parsePolicy) };
  } catch (error) {
    const malformed = error instanceof SyntaxError || error instanceof URIError;
    if (malformed || isDenial(error) || errorName(error) === "NoSuchEntityException")
      return { name, unreadable: describeError(error) };
    throw error;
  }
}
