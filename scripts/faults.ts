// Runs a fuzz run for each seed of a range, or prints one seed's timeline:
//   npx tsx scripts/faults.ts 1 1000
//   npx tsx scripts/faults.ts 145 [--mutation "no fencing number"]
import { parseArgs } from "node:util";
import { loadEdited, loadSimulation } from "./faults/bundle.ts";
import { MUTATIONS } from "./faults/mutations.ts";

const PROGRESS_EVERY = 500;

const { values, positionals } = parseArgs({ options: { mutation: { type: "string" } }, allowPositionals: true });
const [first = Number.NaN, last = first] = positionals.map(Number);
const mutation = MUTATIONS.find(({ name }) => name === values.mutation);
if (!Number.isInteger(first) || !Number.isInteger(last) || last < first)
  throw new Error("Give one seed, or the first and the last of a range.");
if (values.mutation !== undefined && !mutation)
  throw new Error(`Choose a mutation from: ${MUTATIONS.map(({ name }) => name).join("; ")}.`);

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
const { fuzzRun } = mutation ? (await loadEdited([mutation]))(mutation) : await loadSimulation();
const totals = { seeds: 0, failed: 0, faults: 0, sleeps: 0, requests: 0, lostToFaults: 0, lostByEbb: 0 };
for (let seed = first; seed <= last; seed++) {
  const harness = await fuzzRun(seed);
  const [violation] = harness.checker.violations;
  if (first === last) console.log(harness.timeline().join("\n"));
  if (violation) console.log(`seed ${seed} breaks rule ${violation.rule}: ${violation.message}`);
  totals.seeds++;
  totals.failed += Number(violation !== undefined);
  totals.faults += harness.disturbances().length;
  totals.sleeps += harness.audit.filter(({ to }) => to === "Draining").length;
  totals.requests += harness.requests.total;
  totals.lostToFaults += harness.losses.toFaults;
  totals.lostByEbb += harness.losses.byEbb;
  const cpuSeconds = Math.round(process.cpuUsage().user / 1e6);
  if (seed % PROGRESS_EVERY === 0 || seed === last)
    console.log(JSON.stringify({ first, last: seed, ...totals, cpuSeconds }));
}
process.exitCode = totals.failed > 0 ? 1 : 0;
