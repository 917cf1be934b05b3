import type { AuditEntry } from "../api/audit.ts";
import { merged } from "../api/collections.ts";
import { FLEET } from "../api/override.ts";
import { MINUTE } from "../api/time.ts";
import type { AuditQuery, Store } from "../store/store.ts";
import type { Installation } from "./installation.ts";

// An entry can appear well after its time: a pass commits within a minute, an index lags, and AWS lets the writer's
// clock and the reader's each be five minutes out.
const LATENESS_MS = 15 * MINUTE;
const BATCH = 500;

export interface TrailQuery extends Omit<AuditQuery, "newestFirst"> {
  /** The spokes that the claim is in. Overrides for other spokes are left out. */
  claimSpokes?: readonly string[];
  /** In place of `claim`: the keys of an environment's or a set's entries. */
  keys?: readonly string[];
}

async function* where(
  entries: AsyncIterable<AuditEntry>,
  keep: (entry: AuditEntry) => boolean,
): AsyncGenerator<AuditEntry> {
  for await (const entry of entries) if (keep(entry)) yield entry;
}

/** The fleet, sets, pools, databases and wakers have their entries under keys of their own. */
export function namesClaim(key: string): boolean {
  return key !== FLEET && !/^(set|pool|database|waker):/.test(key);
}

/** Oldest first. A claim's or a spoke's entries come with those for the whole fleet that touched it. */
export function trail(
  store: Store,
  { claim, keys, spoke, claimSpokes, from, to }: TrailQuery,
): AsyncIterable<AuditEntry> {
  const everywhere = (entry: AuditEntry): boolean => entry.spoke === undefined;
  const here = (entry: AuditEntry): boolean => everywhere(entry) || entry.spoke === (spoke ?? entry.spoke);
  const withFleet = (keep: (entry: AuditEntry) => boolean, own: AsyncIterable<AuditEntry>): AsyncIterable<AuditEntry> =>
    merged([where(store.readAudit({ claim: FLEET, from, to }), keep), own], (one, other) => one.time < other.time);

  if (claim === undefined && !keys) {
    const own = store.readAudit({ spoke, from, to });
    return spoke === undefined ? own : withFleet(everywhere, own);
  }
  const trails = (keys ?? [claim]).map((key) => store.readAudit({ claim: key, from, to }));
  const own = where(
    merged(trails, (one, other) => one.time < other.time),
    here,
  );
  if (claim !== undefined && !namesClaim(claim)) return own;
  const inClaim = (entry: AuditEntry): boolean =>
    everywhere(entry) || (claimSpokes?.includes(entry.spoke ?? "") ?? true);
  return withFleet((entry) => here(entry) && inClaim(entry), own);
}

export async function* batches(entries: AsyncIterable<AuditEntry>): AsyncGenerator<AuditEntry[]> {
  const batch: AuditEntry[] = [];
  for await (const entry of entries) if (batch.push(entry) === BATCH) yield batch.splice(0);
  if (batch.length > 0) yield batch;
}

/** Gives each entry of one read a key. Identical entries are told apart by their order. */
function entryKeys(): (entry: AuditEntry) => string {
  const counts = new Map<string, number>();
  return ({ claim, time, fence, spoke, service, event, message }) => {
    const key = JSON.stringify([claim, time, fence, spoke, service, event, message]);
    counts.set(key, (counts.get(key) ?? 0) + 1);
    return `${key} ${counts.get(key)}`;
  };
}

/** Yields the trail and then each new entry once, until `pause` returns false. A late entry comes out of order. */
export async function* follow(
  { store, clock }: Installation,
  query: Omit<TrailQuery, "to">,
  pause: () => Promise<boolean>,
): AsyncGenerator<AuditEntry[]> {
  let from = query.from;
  let shown = new Set<string>();
  do {
    const now = clock.now();
    const settled = Math.max(from, now - LATENESS_MS);
    const [keyOf, recent] = [entryKeys(), new Set<string>()];
    const isNew = (entry: AuditEntry): boolean => {
      const unsettled = Date.parse(entry.time) >= settled;
      // Old entries get no key on the first read, so that a long range takes no more memory than a short one.
      if (!unsettled && shown.size === 0) return true;
      const key = keyOf(entry);
      if (unsettled) recent.add(key);
      return !shown.has(key);
    };
    yield* batches(where(trail(store, { ...query, from, to: now + LATENESS_MS }), isNew));
    [from, shown] = [settled, recent];
  } while (await pause());
}
