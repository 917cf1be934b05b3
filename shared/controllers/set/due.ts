import { claimId } from "../../api/claim.ts";
import { groupedBy } from "../../api/collections.ts";
import { isReleased } from "../../api/state.ts";
import { type Listing, recordKeys } from "../../store/store.ts";
import { SWEEP, type Work } from "../runtime/work.ts";
import { isSetReleased } from "./status.ts";

/** The sets that are due, and those whose record is lost or lacks a claim that they keep. */
export function dueSets({ records, unreadable }: Listing, now: number): Work[] {
  const sets = new Map(records.filter((each) => each.kind === "set").map((each) => [claimId(each.set), each]));
  const unlisted = records.flatMap((record) => {
    if (record.kind !== "claim" || !record.keptBy || isReleased(record)) return [];
    const { name, namespace } = record.claim.metadata;
    const set = `${namespace}/${record.keptBy.name}`;
    return sets.get(set)?.claims.includes(name) || recordKeys.set(set) in unreadable ? [] : [{ set, name }];
  });
  const found = groupedBy(unlisted, ({ set }) => set);
  const due = [...sets].filter(([, each]) => !isSetReleased(each) && now >= each.schedule.requeueAt).map(([id]) => id);
  return [...new Set([...due, ...found.keys()])].map((set) => ({
    type: "set",
    set,
    claims: found.get(set)?.map(({ name }) => name),
    trigger: SWEEP,
  }));
}
