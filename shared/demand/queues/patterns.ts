// IAM's wildcards, compared with each other. A regular expression could only compare one with plain text.

/** ebb's own wildcards, for the form of an ARN: one of its fields, and a part of a path. */
export const FIELD = "\u0001";
export const SEGMENT = "\u0002";
// In `covers`, the wildcards of the narrower pattern become these, which stand for nothing but themselves.
const SOME_TEXT = "\u0003";
const SOME_CHARACTER = "\u0004";

/** The wildcards that stand for any number of characters, each with those that it does not match. */
const RUNS: Record<string, string> = { "*": "", [FIELD]: ":/", [SEGMENT]: "/" };

function accepts(wildcard: string, character: string): boolean {
  return wildcard === "?" ? character !== SOME_TEXT : RUNS[wildcard]?.includes(character) === false;
}

/** Whether some text matches both. */
export function overlap(one: string, other: string): boolean {
  const width = other.length + 1;
  const reached = new Set([0]);
  for (const position of reached) {
    const [a, b] = [one[Math.floor(position / width)], other[position % width]];
    const [aRuns, bRuns] = [a !== undefined && a in RUNS, b !== undefined && b in RUNS];
    if (aRuns) reached.add(position + width);
    if (bRuns) reached.add(position + 1);
    if (a !== undefined && b !== undefined && (a === b || accepts(a, b) || accepts(b, a)))
      reached.add(position + (aRuns ? 0 : width) + (bRuns ? 0 : 1));
  }
  return reached.has(one.length * width + other.length);
}

/** Whether all that matches `narrow` is sure to match `wide`. */
export function covers(wide: string, narrow: string): boolean {
  const fixed = [...narrow].map((each) => (each in RUNS ? SOME_TEXT : each.replace("?", SOME_CHARACTER)));
  return overlap(wide, fixed.join(""));
}
