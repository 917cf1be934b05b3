import { alarmOwner } from "../shared/api/names.ts";
import {
  leaveRequestSchema,
  queueAlarmSchema,
  type RestoreReply,
  restoreRequestSchema,
  wakeRequestSchema,
} from "../shared/api/restore-request.ts";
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
    const alarm = queueAlarmSchema.safeParse(event).data;
    const wanted = alarm
      ? alarmOwner(alarm.alarmName, alarm.configuration.description)
      : wakeRequestSchema.safeParse(event).data?.wake;
    if (wanted) {
      await wakeWithoutHub(context, { cluster: wanted.cluster, service: wanted.service });
      return {};
    }
    const request = restoreRequestSchema.parse(event);
    if (!request.hosts) return restoreUntagged(context, request);
    await restoreHosts(context, request.cluster);
    return {};
  });
}
