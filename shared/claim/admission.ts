// The schemas for what a user submits. They refuse more than those that read stored records and queued work.

import type * as z from "zod";
import { type Ignore, wildcardProblem } from "../api/ignore.ts";
import { claimSchema } from "./schema.ts";
import { claimSetSchema } from "./set-schema.ts";

function checkIgnore(entries: readonly Ignore[] | undefined, at: string[], context: z.RefinementCtx): void {
  for (const [index, entry] of (entries ?? []).entries()) {
    const problem = wildcardProblem(entry);
    if (problem)
      context.addIssue({ code: "custom", path: [...at, "ignore", index, problem.field], message: problem.message });
  }
}

export const admittedClaimSchema = claimSchema.superRefine(({ spec }, context) =>
  checkIgnore(spec.ignore, ["spec"], context),
);

export const admittedSetSchema = claimSetSchema.superRefine(({ spec }, context) =>
  checkIgnore(spec.template.ignore, ["spec", "template"], context),
);
