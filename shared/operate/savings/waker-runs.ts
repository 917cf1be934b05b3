import type { ClaimRecord } from "../../api/state.ts";
import { recordKeys, type Store } from "../../store/store.ts";
import type { Span } from "../sleeps.ts";

/** When a spoke's waker ran, by the hub's entries for starting and stopping it. */
export async function wakerRuns(
  store: Store,
  spoke: string,
  claims: readonly ClaimRecord[],
  now: number,
): Promise<Span[]> {
  const runs: Span[] = [];
  for await (const { time, evidence } of store.readAudit({ claim: recordKeys.waker(spoke), from: 0, to: now + 1 })) {
    if (evidence?.tasks === undefined) continue;
    const [at, last] = [Date.parse(time), runs.at(-1)];
    if (evidence.tasks !== 0 && last?.to !== Infinity) runs.push({ from: at, to: Infinity });
    if (evidence.tasks === 0 && last) last.to = Math.min(last.to, at);
    // Somebody else started it, such as the other hub.
    if (evidence.tasks === 0 && !last) runs.push({ from: 0, to: at });
  }
  const isEnforcedHere = ({ deleted, claim: { spec } }: ClaimRecord): boolean =>
    !deleted && spec.mode === "Enforce" && spec.spokes.some(({ name }) => name === spoke);
  return runs.length === 0 && claims.some(isEnforcedHere) ? [{ from: 0, to: Infinity }] : runs;
}
