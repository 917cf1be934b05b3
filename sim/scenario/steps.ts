import * as z from "zod";
import { quoted } from "../../shared/input/input-error.ts";
import { suggestion } from "../../shared/input/schema-messages.ts";
import type { YamlValue } from "../../shared/input/yaml-file.ts";
import { INJECTED_EVENTS, type InjectedEvent, span, where } from "../faults/injected-event.ts";
import { type Expectation, expectationSchema } from "./expectation.ts";

const timing = {
  at: span.optional().describe("Not before this time from the start."),
  after: span.optional().describe("This long after the step before ended."),
};
export const checkSchema = z.strictObject({
  ...timing,
  ...where,
  expect: expectationSchema,
  within: span.optional().describe("The expectation must be met by then. The step ends as soon as it is."),
  for: span.optional().describe("The expectation must hold this long. It is checked each second."),
});

const KINDS = new Map(
  INJECTED_EVENTS.flatMap((schema) => {
    const kind = schema.shape.do;
    const timed: z.ZodType = z.strictObject({ ...schema.shape, ...timing });
    return (kind instanceof z.ZodEnum ? kind.options : [kind.value]).map((name) => [String(name), timed] as const);
  }),
);

interface Timed {
  /** From the start. */
  at?: string;
  /** From the end of the step before. */
  after?: string;
}

export interface Check {
  expect: Expectation;
  within?: string;
  for?: string;
}

export type Step = Timed & { source: YamlValue } & ({ injected: InjectedEvent } | { check: Check });

function refuseBoth(source: YamlValue, fields: object, one: string, other: string): void {
  if (one in fields && other in fields)
    throw source.refuse([{ path: [other], message: `cannot go with "${one}". Keep one, or make two steps.` }]);
}

/** Picks the schema by `do`, because a union could say only that none of its members fits. */
function injectedEventSchema(source: YamlValue, kind: unknown): z.ZodType<InjectedEvent & Timed> {
  const schema = typeof kind === "string" && KINDS.get(kind);
  if (schema) return schema as z.ZodType<InjectedEvent & Timed>;
  const written = typeof kind === "string" ? kind : JSON.stringify(kind);
  const meant = suggestion(written, [...KINDS.keys()]);
  const fix = meant ? `Did you mean ${meant}?` : "docs/reference/scenarios.md lists them.";
  throw source.refuse([
    { path: ["do"], message: `${quoted(written)} is not an event that a scenario can inject. ${fix}` },
  ]);
}

export function parseStep(source: YamlValue): Step {
  const fields = z.record(z.string(), z.unknown()).safeParse(source.data).data ?? {};
  refuseBoth(source, fields, "at", "after");
  refuseBoth(source, fields, "do", "expect");
  if ("do" in fields) {
    const { at, after, ...injected } = source.parse(injectedEventSchema(source, fields.do));
    return { source, at, after, injected };
  }
  if (!("expect" in fields))
    throw source.refuse([{ path: [], message: 'this step has neither "do" nor "expect". Add one.' }]);
  refuseBoth(source, fields, "within", "for");
  const { at, after, spoke, service, ...check } = source.parse(checkSchema);
  for (const [field, value] of Object.entries({ spoke, service })) {
    if (value === undefined) continue;
    if (field in check.expect) throw source.refuse([{ path: [field], message: 'is in "expect" too. Keep one.' }]);
    check.expect = { [field]: value, ...check.expect };
  }
  return { source, at, after, check };
}
