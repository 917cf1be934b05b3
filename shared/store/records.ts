import { RecordError } from "../api/errors.ts";
import type { StateRecord } from "../api/state.ts";
import { recordSchemaWith } from "../api/state.ts";
import { claimSchema } from "../claim/schema.ts";
import { claimSetSchema } from "../claim/set-schema.ts";
import { fromFormat1 } from "./upgrade.ts";

export const recordSchema = recordSchemaWith(claimSchema, claimSetSchema);

/** Checks a stored record, after upgrading it if it is in format 1. */
export function parseRecord(name: unknown, stored: unknown, isFormat1: boolean): StateRecord {
  const current = isFormat1 ? fromFormat1.safeParse(stored) : undefined;
  const parsed = current?.success === false ? current : recordSchema.safeParse(current?.data ?? stored);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new RecordError(`${name} is damaged at ${["record", ...(issue?.path ?? [])].join(".")}: ${issue?.message}.`);
}
