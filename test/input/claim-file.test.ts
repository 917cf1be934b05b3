import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { loadClaims } from "../../shared/input/claim-file.ts";
import { loadConfig } from "../../shared/input/config-file.ts";
import { refusal, saved } from "./files.ts";
import { CLAIM, CONFIG } from "./yaml-samples.ts";

const load = (content, config) => loadClaims(saved("c.yaml", content), config && loadConfig(saved("ebb.yaml", config)));
const refused = (content, config) => refusal(() => load(content, config));
const named = (name, ...needs) => `${CLAIM.replace("name: web", `name: ${name}`)}  dependsOn: [${needs}]\n`;
const documents = (...texts) => texts.join("---\n");

test("reads a claim and fills in its defaults", () => {
  expect(load(CLAIM, CONFIG)).toMatchObject([
    {
      metadata: { name: "web", namespace: "shop" },
      spec: {
        mode: "Enforce",
        spokes: [
          { name: "paris", spillTo: [] },
          { name: "dublin", spillTo: ["paris"] },
        ],
        sleep: { policy: "Fixed", after: "15m" },
      },
    },
  ]);
});

test("leaves the hold to the load balancer, unless the claim gives one", () => {
  const holdOf = (text) => load(text, CONFIG)[0].spec.wake.hold;
  expect([holdOf(CLAIM), holdOf(`${CLAIM}  wake: { hold: 55s }\n`)]).toEqual([undefined, "55s"]);
});

test.each([
  ["a byte-order mark and CRLF", `\ufeff${CLAIM.replaceAll("\n", "\r\n")}`],
  ["UTF-16, as PowerShell redirects", Buffer.from(`\ufeff${CLAIM}`, "utf16le")],
  ["empty documents around it", documents("", "# nothing\n", CLAIM, "")],
  ["JSON", JSON.stringify(parse(CLAIM), null, "\t")],
  ["an anchor", CLAIM.replace("name: web", "name: &app web").replaceAll("service: web", "service: *app")],
  [
    "a merge",
    CLAIM.replace("- name: paris", "- &base\n      name: paris").replace(/(dublin\n).*\n.*\n/, "$1      <<: *base\n"),
  ],
])("reads the same claim from %s", (_form, content) => {
  expect(load(content)).toEqual(load(CLAIM));
});

test.each(["*", "/*", "**", "*/*"])("refuses to ignore the path %s alone", (path) => {
  const text = (rest = "") => `${CLAIM}  ignore: [{ path: "${path}"${rest} }]\n`;
  expect(() => load(text())).toThrow("spec.ignore[0].path: a path of only wildcards would ignore everything.");
  expect(() => load(text(', userAgent: "*"'))).toThrow("spec.ignore[0].userAgent: * is no wildcard");
  expect(load(text(", agents: [crawlers]"))).toHaveLength(1);
});

test.each([
  ["ignore: [{ agents: crawlers }]", '"crawlers" is not a list. Write a list here.'],
  ["environment: 42", "42 is not text. Put it in quotes."],
  ["queues: [jobs]", '"jobs" is not a group of fields. Write { name: jobs }.'],
])("gives the one fix for %s", (line, message) => {
  const problems = [expect.objectContaining({ message: expect.stringContaining(message) })];
  expect(() => load(`${CLAIM}  ${line}\n`)).toThrow(expect.objectContaining({ problems }));
});

test("reads several documents in order", () => {
  const claims = load(documents(named("a", "b"), `\ufeff${named("b", "elsewhere")}`));
  expect(claims.map((claim) => claim.metadata.name)).toEqual(["a", "b"]);
});

describe("kubectl get -o yaml", () => {
  const live = (text) => {
    const claim = parse(text);
    const metadata = {
      ...claim.metadata,
      annotations: { "kubectl.kubernetes.io/last-applied-configuration": `${JSON.stringify(claim)}\n` },
      creationTimestamp: "2026-01-13T09:00:00Z",
      generation: 3,
      managedFields: [{ fieldsV1: { "f:spec": { ".": {} } }, manager: "kubectl" }],
      resourceVersion: "812",
    };
    return { ...claim, metadata, status: { conditions: [{ type: "Ready", status: "True" }] } };
  };
  const list = (...texts) => stringify({ apiVersion: "v1", items: texts.map(live), kind: "List", metadata: {} });

  test("gives the claims that were applied", () => {
    const claims = load(list(CLAIM, named("api")));
    expect(claims.map(({ spec }) => spec)).toEqual(load(documents(CLAIM, named("api"))).map(({ spec }) => spec));
    expect(claims[0].metadata).toMatchObject({ generation: 3, creationTimestamp: "2026-01-13T09:00:00Z" });
  });

  test("places a mistake on its line within the list", () => {
    const text = list(CLAIM, named("api").replace("15m", "soon"));
    const line = text.split("\n").findIndex((each) => each.endsWith("after: soon")) + 1;
    expect(refused(text)).toContain(`c.yaml:${line}: spec.sleep.after: "soon" is not a duration.`);
  });

  test("says so when the list is empty", () => {
    expect(refused(list())).toBe("c.yaml:1: the file holds no claim. Add a CapacityClaim.");
  });
});

test.each([
  ["15m", "15", '17: spec.sleep.after: "15" has no unit. Write a duration such as 15m or 2h.'],
  ["Enforce", "enforce", '7: spec.mode: "enforce" is not allowed. Write Observe, Enforce or Paused.'],
  ["spillTo", "spilTo", "15: spec.spokes[1].spilTo: is not a known field. Did you mean spillTo?"],
  ["namespace", "nameSpace", "5: metadata.nameSpace: is not a known field. Did you mean namespace?"],
  [
    "namespace: shop",
    "creationTimestamp: 2026-01-05 09:00:00+00:00",
    '5: metadata.creationTimestamp: "2026-01-05 09:00:00+00:00" is not a time as Kubernetes writes it. Write one such as 2026-01-31T09:00:00Z.',
  ],
  ["      cluster: edge\n", "", "9: spec.spokes[0].cluster: is missing. Add it."],
  ["[paris]", "paris", '15: spec.spokes[1].spillTo: "paris" is not a list. Write a list here.'],
  ["[paris]", "[dublin]", '15: spec.spokes[1].spillTo[0]: "dublin" cannot spill to itself. Name another spoke.'],
  [
    "CapacityClaim",
    "Deployment",
    '2: kind: "Deployment" is not CapacityClaim or CapacityClaimSet. Move it to another file.',
  ],
  [
    "  sleep:",
    "  mode: Paused\n  sleep:",
    "16: this is not valid YAML: Map keys must be unique. Remove one of the two.",
  ],
  ["  mode", "\tmode", "7: this is not valid YAML: Tabs are not allowed as indentation. Indent with spaces."],
  [
    "mode: ",
    "mode:\u00a0",
    String.raw`7: this is not valid YAML: Implicit keys need to be on a single line. Check the indentation, quotes and brackets at "  mode:\u00a0Enforce".`,
  ],
  [
    "apiVersion",
    "```yaml\napiVersion",
    '1: this is not valid YAML: Implicit keys need to be on a single line. Check the indentation, quotes and brackets at "```yaml".',
  ],
  ["edge", "!Ref Edge", "10: this is not valid YAML: Unresolved tag: !Ref. Write the value itself."],
  ["edge", "{{ .Values.cluster }}", "10: this looks like a template's placeholder. Render the template first."],
  ["edge", "*edge", "10: *edge has no anchor. Put &edge above it, in the same document."],
  ["edge", "&loop [*loop]", "10: *loop stands inside its own anchor. Move it out."],
])("%j written as %j is refused with its line and the fix", (right, wrong, message) => {
  expect(refused(CLAIM.replace(right, wrong))).toBe(`c.yaml:${message}`);
});

test("lists every mistake, by line, counting earlier documents and CRLF", () => {
  const text = documents(CLAIM, named("api").replace("15m", "15").replace("Enforce", "On")).replaceAll("\n", "\r\n");
  expect(refused(text)).toMatch(/^c.yaml:25: spec.mode: .*\nc.yaml:35: spec.sleep.after: .*$/);
});

describe("claims together", () => {
  test("refuses a claim that is there twice", () => {
    expect(refused(documents(CLAIM, CLAIM))).toMatch(/c.yaml:22: metadata.name: shop\/web is also at \S*c.yaml:4\./);
  });

  test("refuses a cycle and spells it out", () => {
    expect(refused(documents(named("entry", "a"), named("a", "b"), named("b", "c"), named("c", "a")))).toBe(
      "c.yaml:37: spec.dependsOn: these depend on each other in a cycle: shop/a > shop/b > shop/c > shop/a. Remove one link.",
    );
  });

  test("sees no cycle in a diamond, or across namespaces", () => {
    expect(load(documents(named("a", "b", "c"), named("b", "d"), named("c", "d"), named("d")))).toHaveLength(4);
    expect(load(documents(named("a", "b"), named("b", "a").replace("shop", "other")))).toHaveLength(2);
  });
});

test.each([
  [
    "name: dublin",
    "name: cork",
    'c.yaml:12: spec.spokes[1].name: "dublin" is not in ebb.yaml. Choose from paris, cork.',
  ],
  ["residency: eu", "residency: fr", 'c.yaml:15: spec.spokes[1].spillTo[0]: "paris" is in another residency zone'],
  [
    "residency: eu",
    "residency: eu\n    namespaces: [bank]",
    "c.yaml:9: spec.spokes[0].name: the namespace shop may not",
  ],
])("is checked against an ebb.yaml where %j is %j", (before, after, message) => {
  expect(refused(CLAIM, CONFIG.replace(before, after))).toContain(message);
});

describe("limits", () => {
  const times = (count, make) => Array.from({ length: count }, (_, index) => make(index)).join("");
  const bomb = (seed, wrap) =>
    `a0: &a0 ${seed}\n${times(12, (level) => `a${level + 1}: &a${level + 1} ${wrap(times(9, () => `*a${level},`))}\n`)}`;

  test.each([
    ["an alias bomb", bomb("[x]", (aliases) => `[${aliases}]`), "Excessive alias count"],
    ["a bomb of empty lists", bomb("[]", (aliases) => `[${aliases}]`), "is missing"],
    ["a bomb of merges", bomb("{x: 1}", (aliases) => `{<<: [${aliases}]}`), "Excessive alias count"],
    ["deep brackets", "[".repeat(20_000), "not valid YAML"],
    ["deep lists", `${"- ".repeat(20_000)}x\n- y`, "nested too deeply"],
    ["countless claims in lists", `---\nkind: List\nitems: [${"x,".repeat(600)}]\n`.repeat(2), "more than 1000 claims"],
  ])("refuses %s", (_form, content, cause) => {
    expect(refused(content)).toMatch(new RegExp(`^c.yaml:\\d+: .*${cause}`));
  });

  test("refuses more than 4 MiB", () => {
    expect(refused(CLAIM + "#".repeat(4 * 2 ** 20))).toContain("c.yaml: the file holds more than 4 MiB.");
  });

  test("takes one anchor in hundreds of claims", () => {
    const claim = parse(CLAIM);
    const items = Array.from({ length: 300 }, (_, index) => ({ ...claim, metadata: { name: `c${index}` } }));
    const text = stringify({ kind: "List", items });
    expect(text.match(/spec: \*/g)).toHaveLength(299);
    expect(load(text)).toHaveLength(300);
  });

  test("takes 1000 claims", () => {
    expect(load(times(1000, (index) => `---\n${named(`c${index}`)}`))).toHaveLength(1000);
  });
});
