import { closest, distance } from "fastest-levenshtein";
import * as z from "zod";

export interface FieldProblem {
  path: PropertyKey[];
  message: string;
}

const KINDS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a group of fields",
};

const MOST_CHOICES_LISTED = 10;

function shown(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  if (typeof value === "object" && value !== null) return "a group of fields";
  return value === null ? "an empty value" : JSON.stringify(value).slice(0, 80);
}

export function suggestion(word: string, choices: readonly string[]): string | undefined {
  const match = closest(
    word.toLowerCase(),
    choices.map((choice) => choice.toLowerCase()),
  );
  const near = match !== undefined && distance(word.toLowerCase(), match) <= Math.max(2, word.length / 4);
  return near ? choices.find((choice) => choice.toLowerCase() === match) : undefined;
}

function boundMessage(issue: z.core.$ZodRawIssue<z.core.$ZodIssueTooSmall | z.core.$ZodIssueTooBig>): string {
  const small = issue.code === "too_small";
  const bound = small ? issue.minimum : issue.maximum;
  if (issue.origin === "array")
    return small ? `is empty. List at least ${bound}.` : `is too long. List at most ${bound}.`;
  if (issue.origin === "string")
    return small ? "is empty. Give it a value." : `is too long. Use at most ${bound} characters.`;
  const relation = small ? (issue.inclusive ? "at least" : "more than") : "at most";
  return `${shown(issue.input)} is out of range. Use ${relation} ${bound}.`;
}

/** Whether text stands where a group that needs only that name belongs. */
function isBareName({ inst, input }: z.core.$ZodRawIssue): boolean {
  if (typeof input !== "string" || !(inst instanceof z.ZodObject)) return false;
  return "name" in inst.shape && inst.safeParse({ name: input }).success;
}

/** The message for a problem whose schema has none of its own. It gives the cause, then the fix. */
function messageFor(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined && issue.code !== "custom") return "is missing. Add it.";
  switch (issue.code) {
    case "invalid_type": {
      const kind = KINDS[issue.expected] ?? issue.expected;
      if (isBareName(issue)) return `${shown(issue.input)} is not ${kind}. Write { name: ${issue.input} }.`;
      return `${shown(issue.input)} is not ${kind}. Write ${kind} here${issue.input === null ? ", or remove the field" : ""}.`;
    }
    case "invalid_value": {
      const allowed = issue.values.map(String);
      const meant = allowed.length > MOST_CHOICES_LISTED && suggestion(String(issue.input), allowed);
      if (meant) return `${shown(issue.input)} is not allowed. Did you mean ${meant}?`;
      const onlyQuoted = typeof issue.input === "string" && allowed.includes(issue.input);
      return `${shown(issue.input)} is not allowed. Write ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(allowed)}${onlyQuoted ? ", without quotes" : ""}.`;
    }
    case "invalid_format":
      return issue.format === "datetime"
        ? `${shown(issue.input)} is not a time as Kubernetes writes it. Write one such as 2026-01-31T09:00:00Z.`
        : undefined;
    case "too_small":
    case "too_big":
      return boundMessage(issue);
    case "unrecognized_keys":
      return issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape).join(", ") : "";
    default:
      return undefined;
  }
}

function problemsOf(issue: z.core.$ZodIssue): FieldProblem[] {
  if (issue.code !== "unrecognized_keys") return [{ path: issue.path, message: issue.message }];
  return issue.keys.map((key) => {
    const meant = suggestion(key, issue.message.split(", "));
    const fix = meant ? `Did you mean ${meant}?` : `The fields here are ${issue.message}.`;
    return { path: [...issue.path, key], message: `is not a known field. ${fix}` };
  });
}

/** zod measures whatever has a length, such as text where a list belongs. */
function withoutFalseBounds(issues: z.core.$ZodIssue[]): z.core.$ZodIssue[] {
  const place = ({ path }: z.core.$ZodIssue): string => JSON.stringify(path);
  const mistyped = new Set(issues.filter(({ code }) => code === "invalid_type").map(place));
  return issues.filter((issue) => !(["too_big", "too_small"].includes(issue.code) && mistyped.has(place(issue))));
}

export function check<Value>(
  schema: z.ZodType<Value>,
  input: unknown,
): { value: Value } | { problems: FieldProblem[] } {
  const result = schema.safeParse(input, { error: messageFor });
  return result.success
    ? { value: result.data }
    : { problems: withoutFalseBounds(result.error.issues).flatMap(problemsOf) };
}
