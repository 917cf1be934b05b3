import { leaveRequestSchema, type RestoreReply, restoreRequestSchema } from "../shared/api/restore-request.ts";
import { type HostsContext, restoreHosts } from "../shared/operate/restore/hosts.ts";
import { leaveUntagged, restoreUntagged, type UntaggedContext } from "../shared/operate/restore/untagged.ts";
import { type Handler, instrument, type Powertools, telemetryFrom } from "./powertools.ts";

export type RestoreParts = Omit<UntaggedContext & HostsContext, "telemetry">;

export function restoreHandler(parts: RestoreParts, tools: Powertools): Handler<unknown, RestoreReply> {
  const context = { ...parts, telemetry: telemetryFrom(tools) };
  return instrument(tools, async (event) => {
    const leaving = leaveRequestSchema.safeParse(event);
    if (leaving.success) return leaveUntagged(context, leaving.data);
    const request = restoreRequestSchema.parse(event);
    if (!request.hosts) return restoreUntagged(context, request);
    await restoreHosts(context, request.cluster);
    return {};
  });
}
