import type { AgentContext } from "../shared/agent/context.ts";
import { type UPDATE_INGRESS, updateIngress } from "../shared/agent/ingress.ts";
import { noteOwnersCall } from "../shared/agent/owners-calls.ts";
import { answerReachCheck } from "../shared/agent/reach.ts";
import { noteWakerFailure } from "../shared/agent/waker-failures.ts";
import { SERVICE_ACTION, TASK_CHANGED } from "../shared/api/events.ts";
import { type ReachCheck, type ReachReply, reachCheckSchema } from "../shared/api/route.ts";
import { type Handler, instrument, type Powertools, telemetryFrom } from "./powertools.ts";

export type AgentEvent = ReachCheck | typeof UPDATE_INGRESS | { "detail-type": string; detail: unknown };
export type AgentResult = ReachReply | undefined;

export function agentHandler(context: AgentContext, tools: Powertools): Handler<AgentEvent, AgentResult> {
  const telemetry = telemetryFrom(tools);
  return instrument<AgentEvent, AgentResult>(tools, async (event) => {
    if ("check" in event) return answerReachCheck(context, reachCheckSchema.parse(event));
    if ("updateIngress" in event) {
      if (context.ingress) await updateIngress(context.apis, context.ingress, telemetry);
      return undefined;
    }
    const { "detail-type": type, detail } = event;
    if (type === TASK_CHANGED || type === SERVICE_ACTION) noteWakerFailure(telemetry, detail);
    else await noteOwnersCall(context, detail);
    if (type === TASK_CHANGED) await context.store.noteTasksChanged();
    return undefined;
  });
}
