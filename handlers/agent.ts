import type { AgentContext } from "../shared/agent/context.ts";
import { noteOwnersCall } from "../shared/agent/owners-calls.ts";
import { answerReachCheck } from "../shared/agent/reach.ts";
import { TASK_CHANGED } from "../shared/api/events.ts";
import { type ReachCheck, type ReachReply, reachCheckSchema } from "../shared/api/route.ts";
import { type Handler, instrument, type Powertools } from "./powertools.ts";

export type AgentEvent = ReachCheck | { "detail-type": string; detail: unknown };
export type AgentResult = ReachReply | undefined;

export function agentHandler(context: AgentContext, tools: Powertools): Handler<AgentEvent, AgentResult> {
  return instrument<AgentEvent, AgentResult>(tools, async (event) => {
    if ("check" in event) return answerReachCheck(context, reachCheckSchema.parse(event));
    if (event["detail-type"] === TASK_CHANGED) await context.store.noteTasksChanged();
    else await noteOwnersCall(context, event.detail);
    return undefined;
  });
}
