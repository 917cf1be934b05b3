// An RDS instance or an Aurora cluster: as AWS shows it, and as the hub and the spoke record it.

import * as z from "zod";
import { whySchema } from "./reasons.ts";
import { DAY, HOUR, MINUTE } from "./time.ts";

/** RDS starts a database that has been stopped for this long. */
export const LONGEST_STOP_MS = 7 * DAY;
/** How long a wake waits for its databases. Stopping alone can take most of this. */
export const DATABASE_WAIT_MS = HOUR;
/** Until a start has been timed. */
export const ASSUMED_DATABASE_START_MS = 10 * MINUTE;
// From ebb's call until the database has stopped, with room to spare.
const STOPS_WITHIN_MS = 2 * HOUR;

const SERVING = /^(available|backing-up|modifying|storage-optimization|storage-initialization|configuring-.*)$/;

export interface DatabaseInstance {
  name: string;
  /** Such as `db.t4g.medium`. */
  instanceClass: string;
  multiAz: boolean;
}

export interface DatabaseView {
  kind: "instance" | "cluster";
  name: string;
  arn: string;
  /** In RDS's words. A cluster is `available` only when its instances are too. */
  status: string;
  /** The one that its opt-in tag names. */
  namespace: string | undefined;
  engine: string;
  instances: DatabaseInstance[];
  /** When RDS will start it unasked. */
  restartAt: number | undefined;
  /** Why AWS cannot stop it, as words that follow "it". */
  unstoppable: string | undefined;
  /** It is Aurora Serverless v2 with a minimum capacity of 0. */
  pausesItself: boolean;
}

export function isDown({ status }: DatabaseView): boolean {
  return status === "stopping" || status === "stopped";
}

export function takesConnections({ status }: DatabaseView): boolean {
  return SERVING.test(status);
}

/** What the spoke records before ebb stops a database. Unknown fields are ignored, so a later release may add some. */
export const databaseStopSchema = z.object({ at: z.number() });
export type DatabaseStop = z.output<typeof databaseStopSchema>;

/** The time of its automatic restart gives away a later stop, by an owner who had started it meanwhile. */
export function isRecordedStop(view: DatabaseView, stop: DatabaseStop | undefined): boolean {
  return stop !== undefined && isDown(view) && (view.restartAt ?? 0) <= stop.at + STOPS_WITHIN_MS + LONGEST_STOP_MS;
}

export const databaseFields = z.object({
  kind: z.literal("database"),
  spoke: z.string(),
  name: z.string(),
  /** The claims whose services name it or need it. */
  members: z.array(z.string()),
  /** What they wanted at the last pass, for the sweep to compare. */
  usesDigest: z.string(),
  /** `Running` is also the phase of one that could not be found or read. */
  phase: z.enum(["Running", "Stopping", "Stopped", "Starting", "StoppedByOwner"]),
  since: z.number(),
  why: whySchema,
  /** The one that its opt-in tag names. */
  namespace: z.string().optional(),
  /** When RDS last answered. */
  checkedAt: z.number().optional(),
  /** ebb's last stop, until the spoke's record of it is deleted. */
  stop: databaseStopSchema
    .extend({
      /** `over` once the call can no longer take effect. */
      call: z.enum(["unanswered", "answered", "over"]),
      restartAt: z.number().optional(),
    })
    .optional(),
  /** When ebb last asked for the start that is under way. */
  startedAt: z.number().optional(),
  /** How long the last start took. */
  startMs: z.number().optional(),
  /** It is not stopped before this time, however long its services have slept. */
  runsUntil: z.number(),
  /** When it is expected to stop, or to start. */
  nextAt: z.number().optional(),
});

/** How far a wake has come with its databases. */
export const databaseStepSchema = z.enum(["stopping", "starting", "ready"]);
