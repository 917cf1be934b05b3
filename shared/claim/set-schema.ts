import * as z from "zod";
import { type CelRule, celRules } from "../api/cel.ts";
import { API_VERSION, metadataSchema } from "../api/claim.ts";
import { NOT_IN_TEMPLATE, type SetSpec } from "../api/claim-set.ts";
import { label, repeats } from "../api/fields.ts";
import { tagKey, tagsSchema } from "../api/tag-fields.ts";
import { claimSchema } from "./schema.ts";

const claimSpec = claimSchema.shape.spec;
const REPEATED_SPOKE = "a spoke is listed twice. Remove one.";
const UNKNOWN_SPOKE = "names a spoke that is not in spec.spokes. Add it there, or choose another.";

/** Those of a claim's rules that are about the template's fields alone. */
const templateRules = (claimSpec.meta() as { "x-kubernetes-validations": CelRule[] })[
  "x-kubernetes-validations"
].filter(({ rule }) => !Object.keys(NOT_IN_TEMPLATE).some((field) => rule.includes(`self.${field}`)));

const template = z
  .strictObject(claimSpec.shape)
  .omit(NOT_IN_TEMPLATE)
  .meta(templateRules.length > 0 ? celRules(...templateRules) : {});

/** The template must make a valid claim. */
function checkTemplate({ spokes, template }: SetSpec, context: z.RefinementCtx): void {
  const named = [...new Set(spokes)].map((name) => ({ name, cluster: "any", service: "any" }));
  const result = claimSpec.safeParse({ ...template, spokes: named });
  for (const { path, message } of result.error?.issues ?? [])
    context.addIssue({ code: "custom", path: ["template", ...path], message });
}

const specSchema = z
  .strictObject({
    spokes: z
      .array(label)
      .min(1)
      .max(20)
      .refine((all) => repeats(all, String).length === 0, { error: REPEATED_SPOKE })
      .meta(celRules({ rule: "self.all(a, self.exists_one(b, a == b))", message: REPEATED_SPOKE }))
      .describe("Spokes registered in ebb.yaml. Each is searched about every 2 minutes, and sleeps by itself."),
    selector: z
      .strictObject({
        tags: tagsSchema.describe(
          "The ECS services, RDS instances and Aurora clusters that have all of these tags, with the same capitals. Daemons are left out, and so is whatever has the `ebb.dev/namespace` tag of another namespace.",
        ),
      })
      .describe(
        "What it covers, up to 1,000 services. A service that another claim or an older set has is left to it.",
      ),
    groupBy: tagKey
      .optional()
      .describe(
        "The same value of this tag makes one environment, which sleeps and wakes as a whole. It is named `SET.VALUE`, with a digest added unless the value is lowercase letters, digits and hyphens. A service without the tag sleeps by itself. A database without it is shared: it stops after the last of the set's services in its spoke.",
      ),
    template: template
      .prefault({})
      .describe(
        "Each service's claim: a CapacityClaim's spec, without `spokes`, `environment`, `databases`, `minWarmSpokes` and `spill`.",
      ),
  })
  .superRefine(checkTemplate, { when: ({ issues }) => issues.length === 0 })
  .meta(
    celRules({
      rule: "self.template.busyWhen.all(a, !has(a.spokes) || a.spokes.all(name, name in self.spokes))",
      fieldPath: ".template.busyWhen",
      message: UNKNOWN_SPOKE,
    }),
  );

export const claimSetSchema = z.strictObject({
  apiVersion: z.literal(API_VERSION),
  kind: z.literal("CapacityClaimSet"),
  // With no dot in it, the names of its claims and environments cannot be another set's.
  metadata: metadataSchema.extend({ name: label }),
  spec: specSchema,
  status: z.unknown().optional(),
});
