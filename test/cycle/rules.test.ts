import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { covers, globsIntersect, mayOverlap } from "../../shared/fronts/waker/conditions.ts";
import { conditionHolds } from "../../sim/cloud/rule-matching.ts";

const condition = (field, values, regexes = []) => ({ field, values, regexes, query: [] });
const word = (...letters) => fc.array(fc.constantFrom(...letters), { maxLength: 4 }).map((each) => each.join(""));
const glob = word("a", "b", "*", "?");
const matches = (pattern, path) =>
  conditionHolds({ PathPatternConfig: { Values: [pattern] } }, { target: path, headers: {} }, "");
const wordsUpTo = (length) =>
  length === 0 ? [""] : ["", ...wordsUpTo(length - 1).flatMap((each) => [`a${each}`, `b${each}`])];
const PATHS = wordsUpTo(8);

describe("comparing rule conditions", () => {
  it("finds that two patterns intersect exactly when some path matches both", () => {
    const property = fc.property(glob, glob, (one, other) => {
      expect(globsIntersect(one, other)).toBe(PATHS.some((path) => matches(one, path) && matches(other, path)));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it("never says that one covers another when a path slips past", () => {
    const property = fc.property(glob, glob, (wide, narrow) => {
      fc.pre(covers([condition("path-pattern", [wide])], [condition("path-pattern", [narrow])]));
      expect(PATHS.filter((path) => matches(narrow, path) && !matches(wide, path))).toEqual([]);
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });

  it.each([
    ["different hosts", condition("host-header", ["a.test"]), condition("host-header", ["b.test"]), false],
    ["one host in two cases", condition("host-header", ["A.test"]), condition("host-header", ["a.TEST"]), true],
    ["a host and a path", condition("host-header", ["a.test"]), condition("path-pattern", ["/x"]), true],
    ["a regular expression", condition("path-pattern", [], ["^/a$"]), condition("path-pattern", ["/b"]), true],
    [
      "two values of a header, which a request can repeat",
      condition("http-header", ["1"]),
      condition("http-header", ["2"]),
      true,
    ],
  ])("judges the overlap of %s", (_, one, other, overlap) => {
    expect(mayOverlap([one], [other])).toBe(overlap);
  });
});
