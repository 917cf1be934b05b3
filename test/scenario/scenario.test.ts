import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { InputError } from "../../shared/input/input-error.ts";
import { loadScenario } from "../../sim/scenario/scenario-file.ts";
import { runText, scenario, scenarioFile, unmet } from "./support.ts";

const AWAKE = "{ expect: { phase: Awake }, within: 1m }";
const MANUAL = readFileSync(join(import.meta.dirname, "../../docs/start.md"), "utf8");

describe("steps", () => {
  it("are timed from the start, or from the step before", async () => {
    const { steps } = await runText(
      scenario([
        "{ at: 1m, do: sendRequests }",
        "{ after: 30s, expect: { direct: 1 }, within: 1h }",
        "{ expect: { direct: 2 }, within: 1m }",
        "{ at: 2m, expect: { direct: 2 }, for: 1m }",
        "{ expect: { direct: 1 }, for: 1m }",
      ]),
    );
    expect(steps.map(({ time, outcome }) => `${time.slice(14, 19)} ${outcome}`)).toEqual([
      "01:00 happened",
      "01:30 met",
      "02:30 unmet",
      "02:30 unmet",
      "04:30 met",
    ]);
  });

  it("that must hold for a time fail on a lapse, even one that mends", async () => {
    const run = await runText(
      scenario(
        ["{ at: 5s, do: deploy }", "{ expect: { runningTasks: 2 }, for: 9m }", "{ expect: { runningTasks: 2 } }"],
        "{ services: [{ capacity: fargate }] }",
      ),
    );
    expect(run.steps.map(({ outcome }) => outcome)).toEqual(["happened", "unmet", "met"]);
  });

  it("say what was found in place of each fact", async () => {
    const wrong =
      "phase: Asleep, says: nonsense, hosts: { atMost: 1 }, suspended: [scaleIn], audit: { event: WakeOverdue }";
    expect(unmet(await runText(scenario([`{ at: 1m, expect: { ${wrong}, lost: 0 } }`])))).toEqual([
      "eu-west-1/apps/web: phase is Awake, not Asleep",
      expect.stringMatching(/it says ".+", without nonsense$/),
      "eu-west-1/apps/web: the number of audit entries like { event: WakeOverdue } is 0",
      "eu-west-1/apps/web: suspended is [], not [scaleIn]",
      "eu-west-1/apps/web: hosts is 2, not { atMost: 1 }",
    ]);
  });
});

describe("the safety watch", () => {
  const ASLEEP = "{ expect: { phase: Asleep, hosts: 0 }, within: 30m }";

  it.each([
    [true, 0],
    [false, 2],
  ])("with a trail of %s, accepts a count of %i after a stop during a sleep", async (trail, desiredCount) => {
    const steps = ["{ do: setCount, count: 0 }", "{ after: 1m, do: sendRequests }"];
    const check = `{ after: 3m, expect: { desiredCount: ${desiredCount} } }`;
    const run = await runText(scenario([ASLEEP, ...steps, check], `{ trail: ${trail} }`));
    expect([unmet(run), run.violations]).toEqual([[], []]);
  });

  it("does not blame ebb for requests that an owner's rule took past the waker", async () => {
    const run = await runText(
      scenario(
        [
          ASLEEP,
          "{ at: 30m30s, do: moveRule }",
          "{ do: setTraffic, requestsPerMinute: 60 }",
          "{ expect: { wakerInFront: false } }",
          "{ after: 10m, expect: { phase: Awake, lost: { atLeast: 1 } } }",
        ],
        "{ services: [{ join: false }] }",
      ),
    );
    expect([unmet(run), run.violations]).toEqual([[], []]);
  });

  it("accepts that a count of 0 stays just after a sleep whose record was lost", async () => {
    const run = await runText(
      scenario([
        ASLEEP,
        "{ at: 32m, do: emptyTable }",
        "{ expect: { phase: Awake, healthyTargets: 2 }, within: 10m }",
        "{ after: 1m, do: setCount, count: 0 }",
        "{ after: 1m, expect: { desiredCount: 0, reason: StoppedByOthers }, within: 2m }",
        "{ expect: { desiredCount: 0 }, for: 30m }",
      ]),
    );
    expect([unmet(run), run.violations]).toEqual([[], []]);
  });
});

describe("a scenario file", () => {
  it("reads the same with a BOM, CRLF and anchors", async () => {
    const plain = scenario([AWAKE, "{ expect: { phase: Awake }, for: 1m }"]);
    const saved = scenario(["{ expect: &up { phase: Awake }, within: 1m }", "{ expect: *up, for: 1m }"]);
    const results = [await runText(plain), await runText(`\ufeff${saved.replaceAll("\n", "\r\n")}`)];
    const [one, other] = results.map(({ steps }) => steps.map(({ place, ...step }) => [place.split(":").at(-1), step]));
    expect(other).toEqual(one);
    expect(results[1].passed).toBe(true);
  });

  it.each([
    ["{ do: hubdwn, for: 1m }", 'do: "hubdwn" is not an event that a scenario can inject. Did you mean hubDown?'],
    ["{ do: [1] }", "is not an event that a scenario can inject"],
    ["{ do: hubDown, for: 5 }", 'for: "5" has no unit'],
    ["{ do: tableDown }", "for: is missing"],
    ["{ expect: { reason: Flaping } }", "Did you mean Flapping?"],
    ["{ do: setCount }", "count: is missing"],
    ["{ do: hubDown, for: 1m, spoke: eu-west-1 }", "hubDown affects the whole hub"],
    ["{ do: throttling, for: 1m, service: web }", "cannot affect one service alone"],
    ["{ do: crashLoop, for: 1m, share: 0.5 }", "crashLoop has no share"],
    ["{ do: sendRequests, spoke: eu-west-2 }", 'no claim names the spoke "eu-west-2". Choose from eu-west-1.'],
    ["{ do: deleteClaim, claim: api }", 'there is no claim "api". Choose from web.'],
    ["{ do: createClaim }", "Put a deleteClaim before it."],
    ["{ do: editClaim, spec: { mode: Off } }", 'spec.mode: "Off" is not allowed'],
    [
      "{ do: editClaim, spec: { spokes: [{ name: a, cluster: b, service: c }] } }",
      "a/b/c is not in the starting cloud",
    ],
    ["{ expect: { service: api, lost: 0 } }", 'expect.service: no claim names the service "api"'],
    ["{ expect: { spoke: eu-west-1 } }", "checks nothing"],
    ["{ expect: { phaze: Awake } }", "Did you mean phase?"],
    ["{ expect: { lost: none } }", "is not an amount"],
    ["{ expect: { lost: {} } }", "is empty. Give atLeast"],
    ["{ expect: { lost: { atLeast: 2, atMost: 1 } } }", "can never be met"],
    ["{ expect: { lost: 0 }, within: 1m, for: 1m }", 'cannot go with "within"'],
    ["{ expect: { lost: 0 }, at: 1m, after: 1m }", 'cannot go with "at"'],
    ["{ expect: { lost: 0 }, at: 14d, for: 1s }", "can last more than 14d"],
    ["wait", 'neither "do" nor "expect"'],
  ])("refuses the step %s, with its line", (step, message) => {
    const load = () => loadScenario(scenarioFile(scenario([step, AWAKE])));
    expect(load).toThrow(InputError);
    expect(load).toThrow("scenario.yaml:5: ");
    expect(load).toThrow(message);
  });

  it.each([
    ["nothing in it", "", "the file is empty"],
    ["no expectation", scenario(["{ do: deploy }"]), "nothing is expected"],
    ["time that runs back", scenario(["{ at: 5m, do: deploy }", "{ at: 1m, do: deploy }", AWAKE]), "take 5m at least"],
    ["a claim file that is missing", scenario([AWAKE]).replace("web.yaml", "none.yaml"), "none.yaml"],
    ["a claim twice", scenario([AWAKE]).replace("claims/web.yaml", "$&, $&"), "shop/web is also at"],
    ["a set-up for no service", scenario([AWAKE], "{ services: [{ service: api }] }"), 'the service "api"'],
    ["a pool on Fargate", scenario([AWAKE], "{ services: [{ capacity: fargate, pool: {} }] }"), "has no pool"],
    ["too few tasks", scenario([AWAKE], "{ services: [{ tasks: 1 }] }"), "outside minTasks 2"],
    [
      "a fault of hosts on Fargate",
      scenario(["{ do: noCapacity, for: 1m }", AWAKE], "{ services: [{ capacity: fargate }] }"),
      "needs hosts",
    ],
  ])("is refused with %s", (_, text, message) => {
    const load = () => loadScenario(scenarioFile(text));
    expect(load).toThrow(InputError);
    expect(load).toThrow(message);
  });
});

describe("the manual", () => {
  it("has an example that passes", async () => {
    const run = await runText(/```yaml\n(.*?)```/s.exec(MANUAL)[1]);
    expect([unmet(run), run.passed]).toEqual([[], true]);
  });
});
