import { expect, it } from "vitest";
import { stringify } from "yaml";
import { MINUTE } from "../../shared/api/time.ts";
import { scratch } from "../cli/support.ts";
import { claimSet, preview, SetWorld } from "../support/set-world.ts";
import { claim, spoke } from "../support/world.ts";
import { aimAt, run, runJson } from "./support.ts";

/** previews.1 and previews.2 of a set, and staging of plain claims, one of which has that name too. All are asleep. */
async function fleet() {
  const world = new SetWorld();
  for (const [service, number] of Object.entries({ "web-1": 1, "api-1": 1, "web-2": 2 }))
    world.addService(service, preview(number));
  const plain = ["staging", "admin"].map((name) => {
    world.addService(name, {});
    return claim({ spokes: [spoke("eu-west-1", { service: name })], environment: "staging" }, { name });
  });
  world.start();
  for (const each of [claimSet(), ...plain]) world.apply(each);
  await world.runFor(20 * MINUTE);
  await aimAt(world);
  return world;
}

const services = ({ claims }) => claims.map(({ spokes }) => spokes[0].service).sort();

it("status, why, audit and savings take an environment or a set, and so do wake, pause and resume", async () => {
  const world = await fleet();
  expect(services(await runJson("status", "previews.1"))).toEqual(["api-1", "web-1"]);
  expect(services(await runJson("status", "staging"))).toEqual(["staging"]);
  expect(services(await runJson("status", "environment:shop/staging"))).toEqual(["admin", "staging"]);
  const { stdout } = await run("status", "shop/previews");
  expect(stdout).toMatch(/shop\/previews\.1 +0\/2 +api-1, web-1/);
  expect(stdout).toMatch(/shop\/previews +Enforce +3 services, 2 environments/);
  expect((await run("status", "previews.11")).stderr).toContain("Did you mean previews.1?");

  expect(await runJson("why", "previews.1")).toMatchObject({ environment: "shop/previews.1", claims: [{}, {}] });
  expect((await run("why", "previews.1")).stdout.match(/^shop\/previews\.\w+-1-/gm)).toHaveLength(2);
  const subjects = async (name) => {
    const lines = (await run("audit", name, "--json")).stdout.trim().split("\n");
    return [...new Set(lines.map((line) => JSON.parse(line).claim))];
  };
  expect(await subjects("previews.1")).toHaveLength(2);
  expect(await subjects("previews")).toEqual(["set:shop/previews", ...Array(3).fill(expect.any(String))]);
  expect((await runJson("savings", "previews.1")).byClaim).toHaveLength(2);

  expect((await runJson("wake", "previews.1", "--for", "1h")).overrides).toHaveLength(2);
  expect(world.counts()).toEqual([2, 2, 0, 0, 0]);
  expect(await runJson("pause", "environment:staging")).toMatchObject({ done: true });
  expect((await runJson("resume", "previews.1")).lifted).toHaveLength(2);
  await world.runFor(20 * MINUTE);
  expect(world.counts()).toEqual([0, 0, 0, 2, 2]);
});

it("doctor checks a set that has not been applied, and the claims that it would keep", async () => {
  const world = new SetWorld();
  world.addService("web-1", preview(1)).scaling.settings.tags = {};
  await aimAt(world.start());
  const checksOf = async (set) =>
    (await runJson("doctor", scratch()("set.yaml", stringify(set)))).checks.filter((each) => each.claim);
  expect(await checksOf(claimSet())).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ claim: "set:shop/previews", message: "It covers 1 service and 0 databases." }),
      expect.objectContaining({ check: "TagMissing", status: "failure" }),
    ]),
  );
  expect(await checksOf(claimSet({ selector: { tags: { Stage: "preview" } } }))).toMatchObject([
    { status: "warning", message: "It selects nothing." },
  ]);
  process.exitCode = undefined;
});
