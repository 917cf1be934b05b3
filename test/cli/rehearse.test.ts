import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { EXAMPLES, scenario, scenarioFile } from "../scenario/support.ts";
import { claim, config } from "../support/world.ts";
import { ebb, scratch } from "./support.ts";

const BURST = join(EXAMPLES, "11-burst-while-asleep.yaml");

describe("ebb simulate --scenario", () => {
  it("exits with 0 when all is met, tells the story, and writes the audit trail", async () => {
    const audit = scratch()("audit.jsonl");
    const { code, stdout, stderr } = await ebb("simulate", "--scenario", BURST, "--audit", audit);
    expect([code, stderr]).toEqual([0, ""]);
    expect(stdout).toMatch(/Asleep \(TasksStopped\).*► sendRequests \{ count: 50 \}.*Waking \(Demand\)/s);
    expect(stdout).toContain("Met 3 of 3 expectations. Simulated with seed 1");
    expect(readFileSync(audit, "utf8")).toContain('"to":"Waking"');
  });

  it("shows a database's stop and start", async () => {
    const steps = [
      { expect: { database: "stopped" }, within: "2h" },
      { do: "sendRequests", count: 1 },
      { expect: { database: "starting" }, within: "5m" },
    ];
    const claims = [claim({ databases: [{ name: "orders", stopAfter: "5m" }] })];
    const file = scenarioFile(JSON.stringify({ name: "A test", cloud: {}, claims, steps }));
    const { stdout } = await ebb("simulate", "--scenario", file);
    expect(stdout).toMatch(/database:eu-west-1\/orders Stopping \(.*database:eu-west-1\/orders Starting \(/s);
  });

  it("exits with 3 when an expectation is not met, and says where and what it found", async () => {
    const file = scenarioFile(scenario(["{ expect: { phase: Asleep }, within: 5m }", "{ expect: { lost: 0 } }"]));
    const text = await ebb("simulate", "--scenario", file);
    expect(text.code).toBe(3);
    expect(text.stdout).toContain(`${file}:5: eu-west-1/apps/web: phase is Awake, not Asleep`);
    const { code, stdout } = await ebb("simulate", "--scenario", file, "--json");
    expect(code).toBe(3);
    expect(JSON.parse(stdout)).toMatchObject({
      simulated: true,
      passed: false,
      steps: [{ outcome: "unmet", place: `${file}:5`, time: "2026-01-05T00:05:00.000Z" }, { outcome: "met" }],
      violations: [],
    });
  });

  it("exits with 3 when a safety rule breaks, though all is met", async () => {
    // A rule change that takes longer to spread than ebb lets it settle.
    const steps = ["{ expect: { phase: Asleep }, within: 1h }"];
    const file = scenarioFile(scenario(steps, "{ timings: { ruleSpread: 5m } }"));
    const { code, stdout } = await ebb("simulate", "--scenario", file);
    expect(code).toBe(3);
    expect(stdout).toMatch(/Met 1 of 1 expectation\..*rule 2: .*before the waker was in front and settled/s);
  });

  it("exits with 2 on bad input", async () => {
    const file = scenarioFile(scenario(["{ do: hubdwn, for: 1m }"]));
    expect(await ebb("simulate", "--scenario", file, "--json")).toEqual({
      code: 2,
      stdout: "",
      stderr: `${file}:5: do: "hubdwn" is not an event that a scenario can inject. Did you mean hubDown?\n`,
    });
    const mixed = await ebb("simulate", "--scenario", BURST, "--faults");
    expect([mixed.code, mixed.stderr]).toEqual([2, expect.stringContaining("cannot be used with option '--faults'")]);
  });
});

describe("ebb simulate --faults", () => {
  /** Eight hours, busy and silent by turns. */
  function inputs() {
    const file = scratch();
    const rows = Array.from({ length: 480 }, (_, minute) => {
      const time = new Date(Date.UTC(2026, 0, 5, 0, minute)).toISOString();
      return `${time},${minute % 120 < 40 ? 30 : 0}`;
    });
    const trace = file("trace.csv", ["timestamp,requests", ...rows].join("\n"));
    return ["simulate", "--claim", file("claim.yaml", claim()), "--trace", trace, "--faults"];
  }

  it("counts the faults, accounts for each lost request, and repeats itself by seed", async () => {
    const args = inputs();
    let seed = 1;
    let first = await ebb(...args, "--seed", "1", "--json");
    // Which storm has an outage during traffic moves with the code.
    while (seed < 10 && JSON.parse(first.stdout).requests.lost === 0)
      first = await ebb(...args, "--seed", String(++seed), "--json");
    const report = JSON.parse(first.stdout);
    expect([first.code, report.violations, report.lostByEbb]).toEqual([0, [], 0]);
    expect(report.faultsInjected).toBeGreaterThan(20);
    expect(Object.values(report.faultsByKind).reduce((sum, count) => sum + count)).toBe(report.faultsInjected);
    expect(report.faults).toHaveLength(report.faultsInjected);
    expect(new Set(report.faults.map((fault) => fault.do))).toEqual(new Set(Object.keys(report.faultsByKind)));
    expect(report.sleeps).toBeGreaterThan(0);
    expect(report.lostToFaults).toBeGreaterThan(0);
    expect(report.lostToFaults).toBe(report.requests.lost);

    expect(await ebb(...args, "--seed", String(seed), "--json")).toEqual(first);
    expect(JSON.parse((await ebb(...args, "--seed", "0", "--json")).stdout).faultsByKind).not.toEqual(
      report.faultsByKind,
    );
    const { stdout } = await ebb(...args, "--seed", String(seed));
    expect(stdout).toContain(`Requests lost to an injected outage: ${report.lostToFaults}. Lost by ebb: 0.`);
    expect(stdout).toContain("No safety rule was broken.");
  });

  it("exits with 3 on a violation", async () => {
    // The simulated load balancer takes up to 45 s to spread a rule.
    const hasty = config({ "eu-west-1": { settle: "30s" } });
    const { code, stdout } = await ebb(...inputs(), "--config", scratch()("ebb.yaml", hasty), "--json");
    expect(code).toBe(3);
    expect(JSON.parse(stdout).violations).toContainEqual({
      rule: 2,
      time: expect.any(String),
      message: expect.stringContaining("before the waker was in front and settled"),
    });
  });
});
