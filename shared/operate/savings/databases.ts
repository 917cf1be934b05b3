import type { AuditEntry } from "../../api/audit.ts";
import { sum } from "../../api/collections.ts";
import { LONGEST_STOP_MS } from "../../api/database.ts";
import type { DatabaseRecord } from "../../api/state.ts";
import { MINUTE } from "../../api/time.ts";
import { recordKeys, type Store } from "../../store/store.ts";
import { databaseHourPrice, hasDatabasePrice, type Prices } from "../prices.ts";
import { hoursWithin, type Span } from "../sleeps.ts";
import type { Entry } from "./totals.ts";

// A working hub would have looked at a stopped database again within this time.
const UNSEEN_MS = 20 * MINUTE;

/** Unless ebb started it itself, a stop is known to have lasted only until the hub last saw it. */
function endOf({ time, actions, evidence }: AuditEntry): number {
  const startedByEbb = actions?.some((action) => action.startsWith("Start "));
  return startedByEbb ? Date.parse(time) : Number(evidence?.lastSeenStopped ?? Date.parse(time));
}

async function stopsOf(store: Store, record: DatabaseRecord, range: Span, now: number): Promise<[Span, AuditEntry][]> {
  const query = {
    claim: recordKeys.database(record.spoke, record.name),
    from: range.from - LONGEST_STOP_MS,
    to: now + 1,
  };
  const stops: [Span, AuditEntry][] = [];
  let open: AuditEntry | undefined;
  const close = (to: number): void => {
    const from = Date.parse(open?.time ?? "");
    if (open) stops.push([{ from, to: Math.min(to, from + LONGEST_STOP_MS) }, open]);
  };
  for await (const entry of store.readAudit(query)) {
    if (!entry.to) continue;
    // After a lost table, a stop is found again from another phase.
    if (open && entry.to === "Stopped") continue;
    close(endOf(entry));
    open = entry.to === "Stopped" ? entry : undefined;
  }
  const { phase, checkedAt = 0 } = record;
  if (phase === "Stopped") close(now < checkedAt + UNSEEN_MS ? now : checkedAt);
  return stops;
}

/** The instance-hours for which ebb kept it stopped, in equal shares for the claims that named it. Strings are warnings. */
export async function databaseSavings(
  store: Store,
  record: DatabaseRecord,
  { range, prices, now }: { range: Span; prices: Prices; now: number },
): Promise<(Entry | string)[]> {
  const { spoke } = record;
  return (await stopsOf(store, record, range, now)).flatMap(([span, { evidence }]) => {
    const hours = hoursWithin(span, range);
    const words = (field: string): string[] => String(evidence?.[field] ?? "").match(/\S+/g) ?? [];
    const [claims, classes, [engine = ""]] = [words("claims"), words("instances"), words("engine")];
    if (hours === 0) return [];
    const dollars = hours * sum(classes, (each) => databaseHourPrice(prices, each, engine, spoke));
    const saved = { databaseHours: hours / claims.length, dollars: dollars / claims.length };
    return [
      ...claims.map((claim) => ({ claim, spoke, saved })),
      ...classes
        .filter((each) => !hasDatabasePrice(prices, each))
        .map((each) => `There is no price for ${each}, so it counts as a db.t4g.medium.`),
    ];
  });
}
