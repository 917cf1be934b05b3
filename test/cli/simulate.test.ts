import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { claim, spoke } from "../support/world.ts";
import { ebb, scratch } from "./support.ts";

/** Six hours: an hour of 60 requests a minute, four of silence, and another busy hour. */
const TRACE = [
  "timestamp,requests",
  ...Array.from(
    { length: 360 },
    (_, minute) =>
      `${new Date(Date.UTC(2026, 0, 5, 0, minute)).toISOString()},${minute < 60 || minute >= 300 ? 60 : 0}`,
  ),
].join("\n");

function files(applied = claim()) {
  const file = scratch();
  return { file, args: ["simulate", "--claim", file("claim.yaml", applied), "--trace", file("trace.csv", TRACE)] };
}

describe("ebb simulate", () => {
  it.each(["ec2", "fargate"])("prints figures that add up on %s, and writes the audit trail", async (capacity) => {
    const { file, args } = files();
    const { code, stdout, stderr } = await ebb(
      ...args,
      "--json",
      "--capacity",
      capacity,
      "--min-tasks",
      "3",
      "--requests-per-task",
      "120",
      "--audit",
      file("audit.jsonl"),
    );
    const report = JSON.parse(stdout);
    expect([code, stderr]).toEqual([0, ""]);
    expect(report).toMatchObject({
      simulated: true,
      baselineComputeHours: 18,
      neededHours: 1,
      sleeps: 1,
      wakes: 1,
      requests: { total: 7200, spilled: 0, lost: 0 },
    });
    expect(report.computeHours).toBeCloseTo(3 * (2 + 20 / 60), 0);
    expect(report.idleRemoved).toBeCloseTo(1 - (report.computeHours - 1) / 17, 9);
    const price = capacity === "ec2" ? 0.096 : 0.04937;
    expect(report.computeSaving).toBeCloseTo(((18 - report.computeHours) * price * 730) / 6);
    expect(report.costs).toMatchObject({ hub: 10, spokes: 3.6, services: 1, cluster: 0, spillPaths: 0 });
    expect(report.costs).toMatchObject({ wakers: expect.closeTo(2 * 7.209), requests: 0 });
    expect(report.netSaving).toBeCloseTo(report.computeSaving - 14.6 - report.costs.wakers);
    expect(report.requests.direct + report.requests.held + report.requests.refused).toBe(7200);
    const entries = readFileSync(file("audit.jsonl"), "utf8")
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(entries.filter(({ event }) => event === "PhaseChanged").map(({ to }) => to)).toEqual([
      "Diverting",
      "Draining",
      "Asleep",
      "Waking",
      "Awake",
    ]);
  });

  it("prints a timeline and its assumptions, the same for the same seed", async () => {
    const { args } = files();
    const [one, again, other] = await Promise.all(["7", "7", "8"].map((seed) => ebb(...args, "--seed", seed)));
    expect(one.stdout).toMatch(/Mon 2026-01-05 {2}███[█▄]▄?·{10,11}███\n/);
    expect(one.stdout).toContain("simulated, not measured on AWS");
    expect(again.stdout).toBe(one.stdout);
    expect(other.stdout.replace("Seed 8", "Seed 7")).not.toBe(one.stdout);
  });

  it("asks for the other of --claim and --trace, rather than mix one with the example", async () => {
    const { code, stderr } = await ebb(...files().args.slice(0, 3));
    expect([code, stderr]).toEqual([2, expect.stringContaining("--trace is missing")]);
  });

  it.each([
    [
      "a duration with no unit",
      (file) => [
        "--claim",
        file("bad.yaml", readFileSync("examples/claims/reports.yaml", "utf8").replace("after: 30m", "after: 15")),
      ],
      /bad\.yaml:13: spec\.sleep\.after: "15" has no unit\. Write a duration/,
    ],
    ["a negative count", (file) => ["--trace", file("bad.csv", TRACE.replace(",60", ",-6"))], /bad\.csv:2: .*-6/],
    [
      "hourly rows",
      (file) => ["--trace", file("hourly.csv", TRACE.replace(/^.*T\d\d:(?!00).*\n?/gm, ""))],
      /hourly\.csv: rows of 1h are too coarse/,
    ],
    ["a missing file", () => ["--trace", "nowhere.csv"], /nowhere\.csv: there is no such file/],
    [
      "a bad ebb.yaml",
      (file) => ["--config", file("ebb.yaml", "hub:\n  account: 12\n  region: us-east-1\n")],
      /ebb\.yaml:2: hub\.account: 12 is not an AWS account id/,
    ],
    [
      "a spoke with no column",
      (file) => ["--claim", file("two.yaml", claim({ spokes: [spoke("eu-west-1"), spoke("us-east-1")] }))],
      /trace\.csv.*eu-west-1/,
    ],
    ["a bad flag", () => ["--min-tasks", "1.5"], /--min-tasks.*whole number/],
    ["more tasks than ECS allows", () => ["--requests-per-task", "0.01"], /needs 6000 tasks/],
    ["an audit file in no folder", (file) => ["--audit", file("no/audit.jsonl")], /cannot be written/],
    ["an audit file that is the trace", (file) => ["--audit", file("trace.csv")], /would overwrite/],
    ["a page that is the claim", (file) => ["--html", file("claim.yaml")], /--html would overwrite this input/],
    ["one file for two outputs", (file) => ["--audit", file("out"), "--html", file("out")], /what --audit writes/],
  ])("refuses %s with the cause, and no stack trace", async (_, extra, message) => {
    const { file, args } = files();
    const { code, stdout, stderr } = await ebb(...args, ...extra(file));
    expect([code, stdout]).toEqual([2, ""]);
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/\n\s+at /);
    expect(readFileSync(file("trace.csv"), "utf8")).toBe(TRACE);
  });
});
