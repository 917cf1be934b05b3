import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { claimId } from "../../shared/api/claim.ts";
import { loadClaims } from "../../shared/input/claim-file.ts";
import { loadTrace, seriesFor } from "../../shared/input/trace-file.ts";
import { bundled } from "../support/bundled.ts";

const { replay, InvariantChecker, isWrite, reportOf } = await bundled(
  "sim/replay.ts",
  "sim/safety/invariants.ts",
  "sim/safety/writes.ts",
  "sim/savings.ts",
);

const DATA = process.env.EBB_TEST_DATA;

async function run(claimFile, traceFile, { mode = "Enforce", requestsPerTask = 600 } = {}) {
  const [loaded] = loadClaims(join(DATA, "claims", claimFile));
  const claim = { ...loaded, spec: { ...loaded.spec, mode } };
  const trace = loadTrace(join(DATA, "traces", traceFile));
  const series = seriesFor(
    trace,
    claim.spec.spokes.map(({ name }) => name),
    traceFile,
  );
  const written = new Set();
  let violations = null;
  const prepare = (world, audit) => {
    const watch = new InvariantChecker(world, audit);
    watch.claims.set(claimId(claim), claim);
    violations = watch.violations;
    world.cloud.onCall((call) => isWrite(call) && written.add(call.operation));
  };
  const settings = { ...trace, claim, series, requestsPerTask, minTasks: 2, capacity: "ec2", seed: 1, prepare };
  const withEbb = await replay(settings, true);
  expect(violations).toEqual([]);
  return { report: reportOf(settings, withEbb, await replay(settings, false)), audit: withEbb.audit, written };
}

describe.skipIf(!DATA)("on real traces", () => {
  it("removes half of an office service's idle compute, losing no request and refusing at most 2%", async () => {
    const { report } = await run("single-region.yaml", "office-hours.csv");
    const { total, direct, held, refused, lost } = report.requests;
    expect(report.idleRemoved).toBeGreaterThanOrEqual(0.5);
    expect([lost, direct + held + refused]).toEqual([0, total]);
    expect(refused / total).toBeLessThanOrEqual(0.02);
  });

  it("in Observe mode audits those sleeps and changes no workload", async () => {
    const { report, written } = await run("single-region.yaml", "office-hours.csv", { mode: "Observe" });
    expect(report.wouldSleep).toBeGreaterThan(25);
    expect([report.sleeps, report.computeHours, [...written]]).toEqual([
      0,
      report.baselineComputeHours,
      ["PutMetricAlarm"],
    ]);
  });

  it("never sleeps a service that is always busy", async () => {
    const { report, audit } = await run("single-region.yaml", "always-busy.csv", { requestsPerTask: 60_000 });
    expect([report.sleeps, report.requests.direct]).toEqual([0, report.requests.total]);
    expect(audit.filter(({ event }) => event === "PhaseChanged")).toEqual([]);
  });

  it("removes 60% of three regions' idle compute by spilling, with no request delayed and no flapping", async () => {
    const { report, audit } = await run("three-regions.yaml", "three-regions-nasa.csv", { requestsPerTask: 78 });
    expect(report.idleRemoved).toBeGreaterThanOrEqual(0.6);
    expect(report.requests.direct + report.requests.spilled).toBe(report.requests.total);
    const days = audit.filter(({ to }) => to === "Diverting").map(({ spoke, time }) => `${spoke} ${time.slice(0, 10)}`);
    expect(Math.max(...days.map((day) => days.filter((each) => each === day).length))).toBeLessThanOrEqual(3);
  });
});
