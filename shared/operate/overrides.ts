import { randomUUID } from "node:crypto";
import type { AuditNote } from "../api/audit.ts";
import { claimId } from "../api/claim.ts";
import { RecordError } from "../api/errors.ts";
import { FLEET, inForce, MAX_OVERRIDES, type Override, type Scope } from "../api/override.ts";
import { isoTime, SECOND } from "../api/time.ts";
import { sendMessages } from "../aws/queue.ts";
import type { Work } from "../controllers/runtime/work.ts";
import { InputError } from "../input/input-error.ts";
import { newerOverrides, nextOverrides } from "../store/overrides.ts";
import { recordKeys } from "../store/store.ts";
import type { Installation } from "./installation.ts";
import { readFleetRecords } from "./records.ts";
import { type Selection, selects } from "./selection.ts";

// Should a command be killed while it holds the lease, the next one waits this long at most.
const LEASE_MS = 15 * SECOND;
const RETRY_MS = SECOND / 2;
const LONGEST_WAIT_MS = 2 * LEASE_MS;
// A transaction takes 100 items, and two are the record and its copy.
const ENTRIES_PER_COMMIT = 98;

interface OverrideRequest extends Selection {
  action: Override["action"];
  reason: string;
  forMs?: number;
}

type Note = AuditNote & { claim: string };

interface Change<Result> {
  overrides: Override[];
  notes: Note[];
  result: Result;
}

export function describeScope({ group, spoke, claim = group && `the ${group.kind} ${group.id}` }: Selection): string {
  if (claim !== undefined) return spoke === undefined ? claim : `${claim} in ${spoke}`;
  return spoke === undefined ? "everything" : `everything in ${spoke}`;
}

/** The command that lifts an override of this scope. */
export function resumeCommand({ claim, spoke }: Scope): string {
  return `ebb resume ${[claim, spoke && `--spoke ${spoke}`].filter(Boolean).join(" ") || "--all"}`;
}

/** Whether every service in `narrow` is also in `wide`. */
export function contains(wide: Selection, narrow: Scope): boolean {
  if (wide.group && !wide.group.claims.includes(narrow.claim ?? "")) return false;
  return (wide.claim ?? narrow.claim) === narrow.claim && (wide.spoke ?? narrow.spoke) === narrow.spoke;
}

export function sameActionAndScope(
  one: Omit<OverrideRequest, "reason">,
  other: Omit<OverrideRequest, "reason">,
): boolean {
  return one.action === other.action && one.claim === other.claim && one.spoke === other.spoke;
}

/** Changes the overrides and writes the audit entries together. Expired overrides are dropped. */
async function change<Result>(
  { store, clock }: Installation,
  edit: (current: Override[], now: number) => Change<Result>,
): Promise<Result> {
  const worker = `operator-${randomUUID()}`;
  for (const started = clock.now(); clock.now() < started + LONGEST_WAIT_MS; await clock.sleep(RETRY_MS)) {
    // The lease is not checked against the clock again. Its fencing number stops a slow command overwriting a later one.
    const now = clock.now();
    const acquired = await store.acquire(recordKeys.overrides, worker, now, LEASE_MS);
    if (!acquired) continue;
    const { lease, record } = acquired;
    try {
      const last = newerOverrides(record, await store.readOverridesCopy());
      const current = last?.overrides.filter((each) => inForce(each, now)) ?? [];
      const { overrides, notes, result } = edit(current, now);
      const stamp = { time: isoTime(now), trigger: "an operator", fence: lease.fence };
      const entries = notes.map((note) => ({ ...note, ...stamp }));
      for (let next = last; entries.length > 0; ) {
        next = nextOverrides(next, overrides, now);
        await store.commit(lease, now, next, entries.splice(0, ENTRIES_PER_COMMIT));
      }
      return result;
    } finally {
      // The lease ends by itself if this fails.
      await store.release(lease, now).catch(() => undefined);
    }
  }
  throw new RecordError("Other commands keep changing the overrides, so nothing was changed. Try again.");
}

/** An override has one claim at most, so an environment or a set gets one for each. */
export function scopesOf({ claim, spoke, group }: Selection): Scope[] {
  return (group?.current ?? [claim]).map((each) => ({ claim: each, spoke }));
}

function settingNote(override: Override): Note {
  const { claim, spoke, action, reason, by, until } = override;
  const end = until === undefined ? "it is resumed" : isoTime(until);
  const message = `${action === "Pause" ? `Pause ${describeScope(override)}` : `Hold ${describeScope(override)} awake`} until ${end}: ${reason}`;
  const evidence = { reason, ...(until !== undefined && { until: isoTime(until) }) };
  return { claim: claim ?? FLEET, spoke, to: action, message, evidence, by, event: "OverrideSet", reason: "Operator" };
}

/** Records the request's overrides together, replacing any with the same action and scope. */
export async function setOverrides(installation: Installation, request: OverrideRequest): Promise<Override[]> {
  const { claim, spoke, group, action, reason, forMs } = request;
  if (group?.current.length === 0) throw new InputError(`There is no service in ${describeScope(request)} now.`);
  const by = await installation.caller();
  return change(installation, (current, at) => {
    const until = forMs === undefined ? undefined : at + forMs;
    const result = scopesOf(request).map((scope) => ({ ...scope, action, reason, by, at, until }));
    const kept = current.filter((each) => !result.some((added) => sameActionAndScope(each, added)));
    // An override for the whole fleet is allowed past the limit, so that an operator can always pause everything.
    if (kept.length + result.length > MAX_OVERRIDES && (claim ?? spoke ?? group) !== undefined)
      throw new InputError(
        group
          ? `Each of its ${result.length} claims needs an override, and only ${MAX_OVERRIDES} can be in force. Resume others, give --spoke alone, or change its mode.`
          : `${MAX_OVERRIDES} overrides are in force, the most there can be. Resume some first.`,
      );
    return { overrides: [...kept, ...result], notes: result.map(settingNote), result };
  });
}

export async function setOverride(
  installation: Installation,
  request: Omit<OverrideRequest, "group">,
): Promise<Override | undefined> {
  return (await setOverrides(installation, request))[0];
}

/** Lifts every override that lies wholly inside the scope, and returns them. */
export async function liftOverrides(installation: Installation, scope: Selection, reason: string): Promise<Override[]> {
  const by = await installation.caller();
  return change(installation, (current) => {
    const result = current.filter((each) => contains(scope, each));
    const notes = result.map(
      (lifted): Note => ({
        claim: lifted.claim ?? FLEET,
        spoke: lifted.spoke,
        event: "OverrideLifted",
        from: lifted.action,
        reason: "Operator",
        message: `End the ${lifted.action.toLowerCase()} of ${describeScope(lifted)}: ${reason}`,
        by,
      }),
    );
    return { overrides: current.filter((each) => !result.includes(each)), notes, result };
  });
}

/** Asks for a pass over each claim in the scope. Without this, the sweep finds them within a minute. */
export async function enqueueClaims(installation: Installation, scope: Selection): Promise<void> {
  const { claims } = await readFleetRecords(installation.store, scope.claim);
  const messages = claims
    .filter(({ claim, spokes }) => spokes.some(({ name }) => selects(scope, claimId(claim), name)))
    .map(({ claim }): Work => ({ type: "claim", claim: claimId(claim), trigger: "an operator" }))
    .map((work) => ({ body: JSON.stringify({ work }) }));
  await sendMessages(installation.sqs, await installation.queueUrl(), messages);
}
