import * as z from "zod";
import { type CelRule, celRules } from "../api/cel.ts";
import { CLOUDS } from "../api/config-platform.ts";
import { textLike } from "../api/fields.ts";
import { tagsSchema } from "../api/tag-fields.ts";

export const CANNOT_CHANGE = "cannot change";

export function immutable(why: string): z.GlobalMeta {
  return celRules({ rule: "self == oldSelf", message: `${CANNOT_CHANGE}: ${why}` });
}

/** A rule on the field itself would not run when the field is added or removed, so this one goes on its parent. */
export function immutableIfSet(field: string, why: string): CelRule {
  return {
    rule: `has(self.${field}) ? has(oldSelf.${field}) && self.${field} == oldSelf.${field} : !has(oldSelf.${field})`,
    fieldPath: `.${field}`,
    message: `${CANNOT_CHANGE}: ${why}`,
  };
}

const NOTHING_MOVES = "nothing would move with it. Create another under a new name.";

export const cloud = z.enum(CLOUDS).meta(immutable(NOTHING_MOVES)).describe("The cloud. It cannot change.");

export const region = textLike(/^[a-z][a-z0-9-]{1,39}$/, "a region", "Write one such as eu-west-1 or westeurope.")
  .meta({ maxLength: 40, ...immutable(NOTHING_MOVES) })
  .describe("One of the regions that ebb.yaml allows the namespace's account. It cannot change.");

const RESERVED_TAG = "^(ebb[.]dev/|crossplane-|[Aa][Ww][Ss]:)";
const RESERVED = "has a key that is too long, or belongs to ebb, Crossplane or AWS. Choose another.";
const PLAIN_TAG = String.raw`^[\p{L}\p{Z}\p{N}_.:/=+@-]*$`;
const NOT_PLAIN = "has a character that AWS refuses. Use letters, digits, spaces and _ . : / = + - @.";

/** Tags of the owner's own, by which a CapacityClaimSet can select the resource. */
export const ownTags = tagsSchema
  .refine((tags) => !Object.keys(tags).some((key) => new RegExp(RESERVED_TAG).test(key)), { error: RESERVED })
  .refine((tags) => new RegExp(PLAIN_TAG, "u").test(Object.entries(tags).flat().join("")), { error: NOT_PLAIN })
  .meta({
    ...tagsSchema.meta(),
    ...celRules(
      {
        rule: `self.all(key, size(key) > 0 && size(key) <= 128 && !key.matches('${RESERVED_TAG}'))`,
        message: RESERVED,
      },
      { rule: `self.all(key, key.matches(r'${PLAIN_TAG}') && self[key].matches(r'${PLAIN_TAG}'))`, message: NOT_PLAIN },
    ),
  });
