import { sum } from "../api/collections.ts";
import { logPrice } from "../operate/prices.ts";
import { type Assumptions, perMonth } from "./figures.ts";
import { type Evaluated, evaluate, type Request } from "./service-advice.ts";

/** Adds who calls the service, and what `ignore` would gain. The verdict stays that of the traffic as it is. */
export function withVisitors(plain: Evaluated, assumed: Assumptions, request: Request): Evaluated {
  const { candidate, advice } = plain;
  const { visits, rows } = candidate;
  if (!visits) return plain;
  const shown = { ...plain, advice: { ...advice, visitors: visits.visitors() } };
  const { ignore } = visits;
  if (ignore.length === 0) return shown;

  const counts = visits.counts(assumed.start, assumed.minutes, true);
  const quieter = { ...candidate, rows: { ...rows, period: 1, counts } };
  const { sleep, claim, ...figures } = evaluate(quieter, assumed, { ...request, forComparison: [] }).advice;
  const logCost = perMonth(logPrice(assumed.prices, sum(rows.counts, Number)), assumed);
  const netSaving = figures.netSaving - logCost;
  const gain = netSaving - (advice.verdict === "sleep" ? advice.netSaving : 0);
  if (!claim || gain <= 0) return shown;
  const ignoring = { ignore, sleep, netSaving, logCost, gain, claim: { ...claim, spec: { ...claim.spec, ignore } } };
  return { ...shown, advice: { ...shown.advice, ignoring } };
}
