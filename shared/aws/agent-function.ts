import { GetFunctionConfigurationCommand, InvokeCommand } from "@aws-sdk/client-lambda";
import { type ReachCheck, type ReachReply, reachReplySchema } from "../api/route.ts";
import type { Lambda } from "./apis.ts";
import { required, unless } from "./replies.ts";

/** Invokes the agent, which tests the waker's routes, security groups and certificates in one call. */
export async function checkReach(lambda: Lambda, functionArn: string, check: ReachCheck): Promise<ReachReply> {
  const reply = await lambda.send(new InvokeCommand({ FunctionName: functionArn, Payload: JSON.stringify(check) }));
  const body = new TextDecoder().decode(required(reply.Payload, "Payload"));
  if (reply.FunctionError) throw new Error(`The agent failed: ${body}`);
  return reachReplySchema.parse(JSON.parse(body));
}

export interface AgentView {
  state: string;
  stateReason: string | undefined;
}

export async function describeAgent(lambda: Lambda, FunctionName: string): Promise<AgentView | undefined> {
  const found = await unless(
    lambda.send(new GetFunctionConfigurationCommand({ FunctionName })),
    "ResourceNotFoundException",
  );
  return found && { state: required(found.State, "State"), stateReason: found.StateReason };
}
