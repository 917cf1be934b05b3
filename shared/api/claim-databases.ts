import * as z from "zod";
import { durationBetween } from "./duration.ts";
import { textLike } from "./fields.ts";

export const DATABASE_STOP_AFTER = "2h";
export const MOST_DATABASES = 10;

export const databaseName = textLike(
  /^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/,
  "an RDS identifier",
  "Give the identifier, not the ARN or the endpoint: up to 63 lowercase letters, digits and hyphens.",
).meta({ maxLength: 63 });

const claimDatabase = z.strictObject({
  name: databaseName.describe(
    "The identifier of an RDS instance or an Aurora cluster, in the claim's spokes. It stops only once the claim sleeps in all of them. Its `ebb.dev/namespace` tag must name the claim's namespace.",
  ),
  stopAfter: durationBetween("5m", "7d")
    .optional()
    .describe(
      `How long it keeps running once the last service that names it has gone to sleep; ${DATABASE_STOP_AFTER} by default, because a start takes minutes. A connection starts the wait again. Of several claims, the longest counts.`,
    ),
});

export const databasesField = z
  .array(claimDatabase)
  .max(MOST_DATABASES)
  .optional()
  .describe(
    "Databases that stop after the last service that names them, and start before it. One that still has a connection, or that AWS cannot stop, keeps running. One that its owner stopped is never started. Aurora Serverless v2 that can pause is left to do so.",
  );
