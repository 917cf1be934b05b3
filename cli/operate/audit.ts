import { setTimeout as pause } from "node:timers/promises";
import { claimId } from "../../shared/api/claim.ts";
import { SECOND } from "../../shared/api/time.ts";
import { databasesNamed } from "../../shared/cycle/databases.ts";
import { InputError, quoted } from "../../shared/input/input-error.ts";
import { findNamed, isRecorded, type Named, resolveSelection, spokesOf } from "../../shared/operate/selection.ts";
import { batches, follow, namesClaim, type TrailQuery, trail } from "../../shared/operate/trail.ts";
import { recordKeys, type Store } from "../../shared/store/store.ts";
import type { AuditOptions } from "../commands/operate.ts";
import { print, progress } from "../common/terminal.ts";
import { localTime, parseRange } from "../common/time-argument.ts";
import { connect } from "../connect/connect.ts";
import { formatter } from "./audit-formats.ts";

async function claimQuery(store: Store, given: string | undefined): Promise<Omit<TrailQuery, "from" | "to">> {
  if (given === undefined || !(namesClaim(given) || given.startsWith("set:"))) return { claim: given };
  const find = async (): Promise<Named | undefined> =>
    /^[^:]+\//.test(given) && !(await isRecorded(store, given)) ? undefined : findNamed(store, given);
  const named = await find().catch((error: unknown) => {
    // The trail outlives the state table, so what is given by its full name need not be in the table.
    if (!given.includes("/") || given.startsWith("environment:")) throw error;
  });
  if (!named) {
    progress("warning", `The state table has no claim ${quoted(given)}. Reading the trail all the same.`);
    return { claim: given };
  }
  const { kind, id, records } = named;
  const claimSpokes = records.flatMap(spokesOf);
  if (kind === "claim") return { claim: id, claimSpokes };
  const own = kind === "set" ? [recordKeys.set(id)] : [];
  const databases = records
    .flatMap(({ claim }) => databasesNamed(claim))
    .map(({ spoke, name }) => recordKeys.database(spoke, name));
  return { keys: [...own, ...records.map(({ claim }) => claimId(claim)), ...new Set(databases)], claimSpokes };
}

/** Only a warning, since the trail outlives a spoke's claims. */
async function warnOfUnknownSpoke(store: Store, spoke: string): Promise<void> {
  await resolveSelection(store, { spoke }).catch((error: unknown) => {
    if (error instanceof InputError) progress("warning", error.message);
  });
}

export async function audit(claim: string | undefined, options: AuditOptions): Promise<void> {
  const installation = await connect(options);
  const { store, clock, simulated } = installation;
  const range = parseRange(options, clock.now());
  const query = { ...(await claimQuery(store, claim)), spoke: options.spoke, ...range };
  const format = formatter(options.json ? "jsonl" : options.output);
  if (options.follow) progress("waiting", `Following from ${localTime(range.from)}. Ctrl-C stops it.`);
  const found = options.follow
    ? follow(installation, query, () => pause(simulated ? SECOND / 4 : 2 * SECOND, true))
    : batches(trail(store, query));

  let any = false;
  for await (const entries of found) {
    await print(...format(entries));
    any = true;
  }
  if (any) return;
  await print(...format([]));
  progress("action", `There are no entries from ${localTime(range.from)} to ${localTime(range.to)}.`);
  if (options.spoke !== undefined) await warnOfUnknownSpoke(store, options.spoke);
}
