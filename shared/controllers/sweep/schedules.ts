import { known } from "../../api/observed.ts";
import type { ServiceState } from "../../api/state.ts";
import type { AppScaling } from "../../aws/apis.ts";
import { attempt } from "../../aws/attempt.ts";
import { listScheduledActions, resourceId } from "../../aws/scaling.ts";
import { dryRunOf, stopOf } from "../../cycle/phases.ts";
import { isSameSchedule } from "../../targets/ecs-service/scheduled.ts";
import type { Member } from "./snapshot.ts";

/** The sleepers whose scheduled actions are no longer those that were discovered. A failed read waits for the next sweep. */
export async function rescheduled(api: AppScaling, members: readonly Member[]): Promise<ServiceState[]> {
  const sleepers = members
    .map(({ state }) => state)
    .filter((state) => dryRunOf(state) || stopOf(state)?.saved.scaling?.suspended.scheduled === false);
  const listed = sleepers.length > 0 ? known(await attempt(listScheduledActions(api))) : undefined;
  if (!listed) return [];
  return sleepers.filter(
    (state) => !isSameSchedule(listed.get(resourceId(state)) ?? [], state.discovery?.scheduledActions ?? []),
  );
}
