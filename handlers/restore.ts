import { alarmOwner } from "../shared/api/names.ts";
import {
  leaveRequestSchema,
  queueAlarmSchema,
  type RestoreReply,
  restoreRequestSchema,
  startRequestSchema,
  wakeRequestSchema,
} from "../shared/api/restore-request.ts";
import { startUntagged } from "../shared/operate/restore/databases-without-hub.ts";
import { restoreHosts } from "../shared/operate/restore/hosts.ts";
import { leaveUntagged, restoreUntagged } from "../shared/operate/restore/untagged.ts";
import { type WithoutHubContext, wakeWithoutHub } from "../shared/operate/restore/without-hub.ts";
import { type Handler, instrument, type Powertools, telemetryFrom } from "./powertools.ts";

export type RestoreParts = Omit<WithoutHubContext, "telemetry">;

export function restoreHandler(parts: RestoreParts, tools: Powertools): Handler<unknown, RestoreReply> {
  const context = { ...parts, telemetry: telemetryFrom(tools) };
  return instrument(tools, async (event) => {
    const leaving = leaveRequestSchema.safeParse(event);
    if (leaving.success) return leaveUntagged(context, leaving.data);
    const starting = startRequestSchema.safeParse(event);
    if (starting.success) return startUntagged(context, starting.data.startDatabase);
    const alarm = queueAlarmSchema.safeParse(event).data;
    const owner = alarm && alarmOwner(alarm.alarmName, alarm.configuration.description);
    const wanted = wakeRequestSchema.safeParse(owner ? { wake: owner } : event).data;
    if (wanted) {
      await wakeWithoutHub(context, wanted);
      return {};
    }
    const request = restoreRequestSchema.parse(event);
    if (!request.hosts) return restoreUntagged(context, request);
    await restoreHosts(context, request.cluster);
    return {};
  });
}
