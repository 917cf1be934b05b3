// How the spoke's restore function starts the databases that ebb has stopped.

import { DATABASE_WAIT_MS, isDown, isRecordedStop, takesConnections } from "../../api/database.ts";
import { describeError } from "../../api/errors.ts";
import { WAKER_SOURCE } from "../../api/events.ts";
import { localName } from "../../api/names.ts";
import { RESTORE_REQUESTED, type RestoreReply, type WakeRequest } from "../../api/restore-request.ts";
import type { Telemetry } from "../../api/telemetry.ts";
import { type Clock, SECOND } from "../../api/time.ts";
import type { EventBridge, SpokeApis } from "../../aws/apis.ts";
import { readDatabaseStops, type StoppedDatabase } from "../../aws/database-stops.ts";
import { describeDatabase, startDatabase } from "../../aws/databases.ts";
import { publish } from "../../aws/events.ts";
import type { WakerStore } from "../../store/waker-store.ts";

// Half of the function's timeout.
const ROUND_MS = 5 * SECOND;
// A hub that is waiting for the same databases starts the service within this time, and then no self-wake is reported.
const HUB_FIRST_MS = 40 * SECOND;
// A wait that has had no round for so long has ended.
const SILENT_MS = 30 * SECOND;

export interface DatabasesContext extends Pick<SpokeApis, "rds" | "ssm"> {
  eventBridge: EventBridge;
  wakerStore: Pick<WakerStore, "putSelfWake" | "readSelfWake">;
  clock: Clock;
  telemetry: Telemetry;
}

/** Whether it is still on its way up. */
async function start({ rds, telemetry }: DatabasesContext, stop: StoppedDatabase): Promise<boolean> {
  const view = await describeDatabase(rds, stop.name);
  if (!view || !isDown(view)) return view !== undefined && !takesConnections(view);
  if (!isRecordedStop(view, stop)) return false;
  if (view.status === "stopped") {
    telemetry.info("Starting a database that ebb had stopped.", { database: stop.name });
    await startDatabase(rds, view);
  }
  return true;
}

/** For a caller that IAM has refused, because the database has lost its opt-in tag. */
export async function startUntagged(context: DatabasesContext, database: string): Promise<RestoreReply> {
  const [stop] = await readDatabaseStops(context.ssm, [database]);
  if (stop && (await start(context, stop))) return {};
  return { refusal: "The database may have lost its opt-in tag, and nothing shows that ebb stopped it." };
}

async function startAll(context: DatabasesContext, names: string[]): Promise<boolean> {
  const failed = (error: unknown): true => {
    context.telemetry.warn("A database could not be started.", { error: describeError(error) });
    return true;
  };
  const starting = readDatabaseStops(context.ssm, names).then((stops) =>
    Promise.all(stops.map((stop) => start(context, stop).catch(failed))),
  );
  return starting.then((all) => all.includes(true), failed);
}

/**
 * Starts a service's databases, and says whether its tasks must wait for them. A start outlasts any invocation, so the
 * function then sends itself the request again, until they are available or the wait has lasted too long.
 */
export async function awaitsDatabases(
  context: DatabasesContext,
  request: WakeRequest,
  names: string[],
): Promise<boolean> {
  const { clock, wakerStore, eventBridge } = context;
  const starting = await startAll(context, names);
  const now = clock.now();
  const { since = now, readyAt = now } = request.waiting ?? {};
  const ready = !starting && (!request.waiting || now >= readyAt + HUB_FIRST_MS);
  if (ready || now >= since + DATABASE_WAIT_MS) return false;

  // Each request at the waker asks anew, and one wait is enough.
  const key = `${localName(request.wake)} waiting`;
  const other = request.waiting ? undefined : await wakerStore.readSelfWake(key).catch(() => undefined);
  if (other && now < other.at + SILENT_MS) return true;
  const noted = wakerStore.putSelfWake(key, { at: now, demandSince: since, desiredCount: 0 }).catch(() => undefined);
  await Promise.all([noted, clock.sleep(ROUND_MS)]);
  const detail: WakeRequest = { ...request, waiting: { since, readyAt: starting ? undefined : readyAt } };
  // With no next round, tasks that start early are better than none.
  return publish(eventBridge, { bus: "default", source: WAKER_SOURCE, detailType: RESTORE_REQUESTED, detail }).then(
    () => true,
    () => false,
  );
}
