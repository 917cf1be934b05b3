import { leaveRequestSchema, type RestoreReply, restoreRequestSchema } from "../shared/api/restore-request.ts";
import { leaveUntagged, restoreUntagged, type UntaggedContext } from "../shared/operate/restore/untagged.ts";
import { type Handler, instrument, type Powertools, telemetryFrom } from "./powertools.ts";

export function restoreHandler(
  parts: Omit<UntaggedContext, "telemetry">,
  tools: Powertools,
): Handler<unknown, RestoreReply> {
  const context = { ...parts, telemetry: telemetryFrom(tools) };
  return instrument(tools, (event) => {
    const leaving = leaveRequestSchema.safeParse(event);
    return leaving.success
      ? leaveUntagged(context, leaving.data)
      : restoreUntagged(context, restoreRequestSchema.parse(event));
  });
}
