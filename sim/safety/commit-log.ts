import { claimId } from "../../shared/api/claim.ts";
import type { CapacityClaimSet } from "../../shared/api/claim-set.ts";
import type { ClaimRecord, StateRecord } from "../../shared/api/state.ts";
import type { Acquired, Lease } from "../../shared/store/store.ts";
import type { InvariantChecker } from "./invariants.ts";

function isOlder({ claim, deleted }: ClaimRecord, than: ClaimRecord): boolean {
  const [next, held] = [claim.metadata, than.claim.metadata];
  if (next.uid !== held.uid) return (next.creationTimestamp ?? "") < (held.creationTimestamp ?? "");
  return (than.deleted && !deleted) || (!deleted && (next.generation ?? 0) < (held.generation ?? 0));
}

/** Follows what the state table accepts. ebb must obey a claim from the moment that it has stored it. */
export class CommitLog {
  readonly records = new Map<string, ClaimRecord>();
  readonly sets = new Map<string, { claim: CapacityClaimSet; deleted: boolean }>();
  emptiedAt = Number.NEGATIVE_INFINITY;
  readonly #checker: InvariantChecker;
  readonly #fences = new Map<string, number>();

  constructor(checker: InvariantChecker) {
    this.#checker = checker;
  }

  /** Hears of each call to the store that succeeded. */
  saw(method: string, values: unknown[], result: unknown): void {
    if (method === "acquire" && result) {
      const { key, fence } = (result as Acquired).lease;
      this.#fences.set(key, fence);
    }
    const [lease, , record] = values as [Lease, number, StateRecord | undefined];
    if ((method === "commit" || method === "release") && record) this.#stored(lease, record);
  }

  emptied(now: number): void {
    this.emptiedAt = now;
    this.records.clear();
    this.sets.clear();
    this.#fences.clear();
  }

  #stored({ key, fence }: Lease, record: StateRecord): void {
    const must = this.#checker.about(key);
    must(fence >= (this.#fences.get(key) ?? 0), 6, "a worker that had lost its lease stored its record");
    if (record.kind === "set") this.sets.set(claimId(record.set), { claim: record.set, deleted: record.deleted });
    if (record.kind !== "claim") return;
    const id = claimId(record.claim);
    const before = this.records.get(id);
    must(!before || !isOlder(record, before), 4, "went back to an older version of the claim");
    this.records.set(id, record);
    for (const { why } of record.spokes) this.#checker.defects.told(why);
    if (record.deleted) this.#checker.claims.delete(id);
    else this.#checker.obey(record.claim);
  }
}
