import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { ebb, scratch } from "./support.ts";

const spokes = (service, name = "eu-west-1") => [{ name, cluster: "apps", service }];
const claim = (name, spec = {}) => ({
  apiVersion: "ebb.dev/v1alpha1",
  kind: "CapacityClaim",
  metadata: { name, namespace: "shop" },
  spec: { spokes: spokes(name), ...spec },
});
const yaml = (...documents) => documents.map((each) => stringify(each)).join("---\n");
const NAMESPACE = { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } };

async function validate(...args) {
  const { code, stdout } = await ebb("validate", "--json", ...args);
  const report = JSON.parse(stdout);
  const lines = (list) => list.map(({ file, line, message }) => `${file.split("/").at(-1)}:${line}: ${message}`);
  return { ...report, code, problems: lines(report.problems), warnings: lines(report.warnings) };
}

test("passes the examples: claims, ebb.yaml, platform kinds, and a folder with a Helm chart", async () => {
  expect(await validate("examples/claims", "examples/ebb.yaml", "examples/gitops")).toMatchObject({
    code: 0,
    valid: true,
    checked: { claims: 5, configs: 1, sets: 2, platformResources: 3 },
    againstConfig: true,
  });
});

test("lists every problem of every document and file, with its line", async () => {
  const file = scratch();
  const many = Array.from({ length: 12 }, (_, index) => claim(`web-${index}`, { sleep: { after: 15 } }));
  const { code, problems } = await validate(
    file("a.yaml", yaml(...many)),
    file("b.yaml", "spec:\n\tmode: Enforce\n"),
    file("c.yaml", yaml(NAMESPACE, { ...claim("api"), kind: "CapacityClam" })),
    file("d.yaml", readFileSync("examples/platform/service.yaml", "utf8").replace("spec:", "spec:\n  colour: red")),
    file("e.yaml", "hub: { account: 1, region: eu-west-1 }\n"),
    file("f.yaml", ""),
    file("g.yaml"),
  );
  expect(code).toBe(2);
  expect(problems).toEqual(
    [
      ...many.map((_, index) => `a.yaml:${12 + 13 * index}: spec.sleep.after`),
      "b.yaml:2: this is not valid YAML",
      "c.yaml:7: kind",
      "spec.colour: is not a known field",
      "e.yaml:1: hub.account",
      "e.yaml:1: spokes: is missing",
      "f.yaml:1: the file holds no claim",
      "there is no such file",
    ].map((start) => expect.stringContaining(start)),
  );
});

test("refuses an ebb.yaml that shares its file, as the other commands do", async () => {
  const text = `${yaml(claim("web"))}---\n${readFileSync("examples/ebb.yaml", "utf8")}`;
  const { code, problems } = await validate(scratch()("ebb.yaml", text));
  expect([code, problems]).toEqual([2, [expect.stringContaining("a second document starts here")]]);
});

test("checks claims against each other across files, and against ebb.yaml", async () => {
  const file = scratch();
  const { problems, warnings } = await validate(
    "--config",
    "examples/ebb.yaml",
    file("a.yaml", yaml(claim("web", { dependsOn: ["api"] }), claim("jobs"))),
    file("b.yaml", yaml(claim("api", { dependsOn: ["web", "elsewhere"] }))),
    file("c.yaml", yaml(claim("jobs"), claim("rival", { spokes: spokes("web") }))),
    file("d.yaml", yaml(claim("far", { spokes: spokes("far", "mars-1") }))),
  );
  expect(problems).toEqual(
    [
      /^a.yaml:11: .* cycle: shop\/web > shop\/api > shop\/web/,
      /^b.yaml:11: .* cycle/,
      /^c.yaml:4: metadata.name: shop\/jobs is also at \S+a.yaml:17\./,
      /^c.yaml:21: .* shop\/web also claims eu-west-1\/apps\/web, at \S+a.yaml:10\./,
      /^d.yaml:8: .*"mars-1" is not in ebb.yaml/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(warnings).toEqual([expect.stringContaining("b.yaml:13: spec.dependsOn[1]: shop/elsewhere is not among")]);
});

test("passes an ebb.yaml that leaves a zone closed to every service, and warns of it", async () => {
  const text = readFileSync("examples/ebb.yaml", "utf8").replace(", namespaces: [shop-dev]", "");
  const line = text.split("\n").findIndex((each) => each.includes("name: dev.example.com")) + 1;
  expect(await validate(scratch()("ebb.yaml", text))).toMatchObject({
    code: 0,
    warnings: [expect.stringContaining(`ebb.yaml:${line}: platform.zones[1]: lists no namespaces`)],
  });
});

test("does not pass when it finds nothing to check", async () => {
  const file = scratch();
  mkdirSync(file("deploy"));
  file("deploy/namespace.yaml", yaml(NAMESPACE));
  expect(await ebb("validate", file("deploy"))).toMatchObject({ code: 2, stderr: expect.stringContaining("nothing") });
});

test("reads standard input, and prints a file's text as text", () => {
  const input = yaml(claim("web", { "\u001b[2J": 1 }));
  const { status, stderr } = spawnSync(process.execPath, ["bin/ebb.js", "validate", "-"], { input, encoding: "utf8" });
  expect(status).toBe(2);
  expect(stderr).toMatch(/^-:11: .*\\u001b\[2J.* is not a known field/);
  expect(stderr).not.toContain("\u001b");
});
