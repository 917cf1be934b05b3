import * as z from "zod";
import { celRules } from "../api/cel.ts";
import type { ClaimSpec } from "../api/claim.ts";
import { API_VERSION, commonFields, metadataSchema } from "../api/claim.ts";
import { repeats } from "../api/fields.ts";
import { DEMAND_SOURCES } from "../demand/index.ts";

type FieldSchema<Value> = undefined extends Value ? z.ZodOptional<z.ZodType<Value>> : z.ZodDefault<z.ZodType<Value>>;

type SourceFields = {
  [Field in Exclude<keyof ClaimSpec, keyof typeof commonFields.shape>]: FieldSchema<ClaimSpec[Field]>;
};

const sourceFields: SourceFields = Object.assign({}, ...DEMAND_SOURCES.map((source) => source.fields));
const specFields = commonFields.extend(sourceFields);

function checkSpokeReferences(spec: ClaimSpec, context: z.RefinementCtx): void {
  const refuse = (path: PropertyKey[], message: string): void => context.addIssue({ code: "custom", path, message });
  const names = spec.spokes.map((spoke) => spoke.name);
  const requireListed = (path: PropertyKey[], name: string): void => {
    if (!names.includes(name)) refuse(path, `"${name}" is not in spec.spokes. Add it there, or choose another.`);
  };

  for (const index of repeats(names, String)) {
    refuse(["spokes", index, "name"], `"${names[index]}" is listed twice. Use one claim for each service.`);
  }
  spec.spokes.forEach(({ name, spillTo }, index) => {
    spillTo.forEach((target, position) => {
      const path = ["spokes", index, "spillTo", position];
      if (target === name) refuse(path, `"${name}" cannot spill to itself. Name another spoke.`);
      else if (spillTo.indexOf(target) < position) refuse(path, `"${target}" is listed twice. Remove one.`);
      else requireListed(path, target);
    });
  });
  for (const [path, name] of DEMAND_SOURCES.flatMap((source) => source.spokesNamed?.list(spec) ?? []))
    requireListed(path, name);
  if (spec.minWarmSpokes !== undefined && spec.minWarmSpokes > names.length) {
    refuse(["minWarmSpokes"], `${spec.minWarmSpokes} is more than the claim's spokes. Use ${names.length} or fewer.`);
  }
}

/** What `checkSpokeReferences` refuses, for the API server. */
const spokeReferenceRules = celRules(
  {
    rule: "self.spokes.all(a, self.spokes.exists_one(b, a.name == b.name))",
    fieldPath: ".spokes",
    message: "a spoke is listed twice. Use one claim for each service.",
  },
  {
    rule: "self.spokes.all(a, a.spillTo.all(name, self.spokes.exists(b, b.name == name)))",
    fieldPath: ".spokes",
    message: "spillTo names a spoke that is not in spec.spokes. Add it there, or choose another.",
  },
  ...DEMAND_SOURCES.flatMap((source) => source.spokesNamed?.rule ?? []),
  {
    rule: "!has(self.minWarmSpokes) || self.minWarmSpokes <= size(self.spokes)",
    fieldPath: ".minWarmSpokes",
    message: "is more than the claim's spokes. Lower it.",
  },
);

export const claimSchema = z
  .strictObject({
    apiVersion: z.literal(API_VERSION),
    kind: z.literal("CapacityClaim"),
    metadata: metadataSchema,
    spec: specFields.superRefine(checkSpokeReferences).meta(spokeReferenceRules),
    status: z.unknown().optional(),
  })
  .superRefine((claim, context) => {
    const index = claim.spec.dependsOn.indexOf(claim.metadata.name);
    if (index < 0) return;
    const message = `"${claim.metadata.name}" cannot depend on itself. Remove it.`;
    context.addIssue({ code: "custom", path: ["spec", "dependsOn", index], message });
  })
  .meta(
    celRules({
      rule: "!(self.metadata.name in self.spec.dependsOn)",
      fieldPath: ".spec.dependsOn",
      message: "a claim cannot depend on itself. Remove it.",
    }),
  );
