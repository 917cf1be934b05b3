import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { CRD_FILE, crdYaml } from "../../scripts/crd-file.ts";
import { claimSchema } from "../../shared/claim/schema.ts";
import { claimSetSchema } from "../../shared/claim/set-schema.ts";
import { type Kube, startKube } from "../support/kube.ts";
import { program } from "../support/program.ts";
import { claimsPath, installCrd, manifest, spoke } from "./cluster.ts";

test("the chart's CRD is current (if not, run `npx tsx scripts/generate-crd.ts`)", () => {
  expect(readFileSync(CRD_FILE, "utf8")).toBe(crdYaml());
});

const window = (fields) => ({ keepAwake: [{ from: "08:00", to: "18:00", timeZone: "Europe/Paris", ...fields }] });
const probe = (fields) => ({ probes: [{ path: "/health", requestsPerMinute: 2, ...fields }] });
const names = (count) => Array.from({ length: count }, (_, index) => `${index}`.padStart(63, "s"));
const others = (name) => names(20).filter((other) => other !== name);

const ACCEPTED = {
  "only spokes": {},
  "the shortest sleep": { sleep: { after: "60s" } },
  "the longest sleep": { sleep: { after: "6d23h59m60s" } },
  "no hold": { wake: { hold: "0s" } },
  "a window to midnight": window({ to: "24:00", days: ["Sat"] }),
  "a probe": probe({ path: "/santé", userAgent: "Pingdom", requestsPerMinute: 0.5 }),
  "requests to ignore": {
    ignore: [{ path: "*.php" }, { agents: ["crawlers"], userAgent: "(" }],
    wake: { on: "Browser" },
  },
  "a floor of every spoke": { minWarmSpokes: 1 },
  "every list at its longest": {
    spokes: names(20).map((name) => spoke(name, { spillTo: others(name) })),
    busyWhen: names(20).map((alarm) => ({ alarm, spokes: names(20) })),
    dependsOn: names(20),
  },
};

const REFUSED = {
  "no spokes": [{ spokes: [] }, "at least 1 items"],
  "21 spokes": [{ spokes: names(21).map((name) => spoke(name)) }, "at most 20 items"],
  "a spoke twice": [{ spokes: [spoke("a"), spoke("a")] }, "listed twice"],
  "an ARN for a cluster": [{ spokes: [spoke("a", { cluster: "arn:aws:ecs" })] }, "spokes[0].cluster"],
  "spilling to itself": [{ spokes: [spoke("a", { spillTo: ["a"] })] }, "cannot spill to itself"],
  "spilling twice": [{ spokes: [spoke("a", { spillTo: ["b", "b"] }), spoke("b")] }, "listed twice"],
  "spilling outside the claim": [{ spokes: [spoke("a", { spillTo: ["b"] })] }, "not in spec.spokes"],
  "an alarm outside the claim": [{ busyWhen: [{ alarm: "queue", spokes: ["b"] }] }, "not in spec.spokes"],
  "a floor above the spokes": [{ minWarmSpokes: 2 }, "more than the claim's spokes"],
  "half a spoke": [{ minWarmSpokes: 0.5 }, "minWarmSpokes"],
  "an unknown mode": [{ mode: "enforce" }, '"Observe", "Enforce", "Paused"'],
  "a misspelt field": [{ sleep: { afer: "5m" } }, 'unknown field "spec.sleep.afer"'],
  "a duration with no unit": [{ sleep: { after: "15" } }, "Write a duration such as 15m"],
  "an empty duration": [{ wake: { hold: "" } }, "is not a duration"],
  "too short a sleep": [{ sleep: { after: "59s" } }, "Choose from 1m to 7d"],
  "too long a sleep": [{ sleep: { after: "7d1s" } }, "Choose from 1m to 7d"],
  "an enormous sleep": [{ sleep: { after: "999999d" } }, "Choose from 1m to 7d"],
  "too long a hold": [{ wake: { hold: "301s" } }, "Choose from 0s to 5m"],
  "a negative rate": [{ spill: { belowRequestsPerMinute: -1 } }, "belowRequestsPerMinute"],
  "an empty window": [window({ to: "08:00" }), 'is the same as "from"'],
  "a time past midnight": [window({ to: "24:01" }), "keepAwake[0].to"],
  "a probe that never calls": [probe({ requestsPerMinute: 0 }), "requestsPerMinute"],
  "a probe with a query": [probe({ path: "/a?b" }), "probes[0].path"],
  "a probe with a no-break space": [probe({ path: "/a\u00a0b" }), "probes[0].path"],
  "ignoring everything": [{ ignore: [{}] }, "would ignore everything"],
  "ignoring every path": [{ ignore: [{ path: "/*" }] }, "would ignore everything"],
  "a wildcard for a user agent": [{ ignore: [{ userAgent: "*" }] }, "is no wildcard"],
  "an ignored path with a query": [{ ignore: [{ path: "/a?b" }] }, "ignore[0].path"],
  "depending on itself": [{ dependsOn: ["web"] }, "cannot depend on itself"],
};

const tags = (all) => ({ selector: { tags: all } });

/** Changes to a set's spec, each with why it is refused. */
const SETS = {
  "no template": [{}],
  "a group and a template": [{ groupBy: "pull-request", template: { mode: "Enforce", sleep: { after: "30m" } } }],
  "any text in its tags": [tags({ "Coût: a/b": "<b> ü", empty: "" })],
  "an alarm in one of its spokes": [{ template: { busyWhen: [{ alarm: "queue", spokes: ["dev"] }] } }],
  "an alarm elsewhere": [{ template: { busyWhen: [{ alarm: "queue", spokes: ["b"] }] } }, "not in spec.spokes"],
  "no tags": [tags({}), "at least 1 properties"],
  "an empty key": [tags({ "": "a" }), "empty or too long"],
  "a number for a value": [tags({ pr: 42 }), "must be of type string"],
  "a spoke twice": [{ spokes: ["dev", "dev"] }, "listed twice"],
  "an environment in its template": [{ template: { environment: "a" } }, 'unknown field "spec.template.environment"'],
  "too short a sleep": [{ template: { sleep: { after: "59s" } } }, "Choose from 1m to 7d"],
};

describe.skipIf(!program("kube-apiserver"))("on a real API server", () => {
  let kube: Kube;
  beforeAll(async () => {
    kube = await startKube(program);
    await installCrd(kube);
  });
  afterAll(() => kube?.stop());

  const tryOut = (claim) => kube.request("POST", `${claimsPath()}?dryRun=All&fieldValidation=Strict`, claim);

  async function expectAgreement(claim) {
    const [{ status, body }, parsed] = [await tryOut(claim), claimSchema.safeParse(claim)];
    expect(status === 201, body.message ?? parsed.error?.message).toBe(parsed.success);
    if (parsed.success) expect(body.spec).toEqual(parsed.data.spec);
    return body;
  }

  test.each(Object.entries(ACCEPTED))("both accept %s, with the same defaults", async (_, spec) => {
    expect((await expectAgreement(manifest("web", spec))).kind).toBe("CapacityClaim");
  });

  test.each(Object.entries(REFUSED))("both refuse %s", async (_, [spec, message]) => {
    expect((await expectAgreement(manifest("web", spec))).message).toContain(message);
  });

  test.each(Object.entries(SETS))("they agree on a set with %s", async (_, [fields, refusal]) => {
    const spec = { spokes: ["dev"], ...tags({ stage: "preview" }), ...fields };
    const set = { ...manifest("previews"), kind: "CapacityClaimSet", spec };
    const path = `${claimsPath().replace(/s$/, "sets")}?dryRun=All&fieldValidation=Strict`;
    const [{ body }, parsed] = [await kube.request("POST", path, set), claimSetSchema.safeParse(set)];
    expect(parsed.success).toBe(!refusal);
    expect(refusal ? body.message : body.spec).toEqual(refusal ? expect.stringContaining(refusal) : parsed.data.spec);
  });

  test("both draw the line at a name of 150 characters", async () => {
    expect((await expectAgreement(manifest("n".repeat(150)))).kind).toBe("CapacityClaim");
    expect((await expectAgreement(manifest("n".repeat(151)))).message).toContain("metadata.name");
  });

  test("they agree on generated durations", async () => {
    const part = fc.tuple(
      fc.constantFrom("", "0", "1", "5", "007", "60", "168", "1234567"),
      fc.constantFrom(..."dhms."),
    );
    const duration = fc.array(part, { maxLength: 3 }).map((parts) => parts.flat().join(""));
    const specs = duration.chain((text) => fc.constantFrom({ sleep: { after: text } }, { wake: { hold: text } }));
    for (const spec of fc.sample(specs, { numRuns: 200, seed: 1 })) await expectAgreement(manifest("web", spec));
  });

  test("they agree on generated references between spokes", async () => {
    const name = fc.constantFrom("a", "b", "c");
    const spokes = fc.tuple(name, fc.array(name, { maxLength: 2 })).map(([own, spillTo]) => spoke(own, { spillTo }));
    const specs = fc.record(
      {
        spokes: fc.array(spokes, { minLength: 1, maxLength: 3 }),
        minWarmSpokes: fc.nat(3),
        busyWhen: fc.array(name, { maxLength: 2 }).map((listed) => [{ alarm: "queue", spokes: listed }]),
      },
      { requiredKeys: ["spokes"] },
    );
    for (const spec of fc.sample(specs, { numRuns: 200, seed: 1 })) await expectAgreement(manifest("web", spec));
  });

  test("both accept the claims in EBB_TEST_DATA", async ({ skip }) => {
    skip(!process.env.EBB_TEST_DATA, "EBB_TEST_DATA is not set");
    const folder = join(process.env.EBB_TEST_DATA, "claims");
    const claims = readdirSync(folder).map((file) => parse(readFileSync(join(folder, file), "utf8")));
    expect(claims).not.toEqual([]);
    for (const claim of claims) {
      const accepted = await expectAgreement({ ...claim, metadata: { name: claim.metadata.name } });
      expect(accepted.kind).toBe("CapacityClaim");
    }
  });
});
