import * as z from "zod";
import { celRules } from "./cel.ts";

const MOST_TAGS = 20;
const LONGEST_KEY = 128;
const BAD_KEY = `has a key that is empty or too long. Use 1 to ${LONGEST_KEY} characters.`;

export const tagKey = z.string().min(1).max(LONGEST_KEY);

const tagValue = z
  .string({
    error: ({ input }) =>
      ["number", "boolean"].includes(typeof input) ? `a tag's value is text. Put ${input} in quotes.` : undefined,
  })
  .max(256);

/** AWS tags, by key. */
export const tagsSchema = z
  .record(z.string(), tagValue)
  .refine((tags) => Object.keys(tags).length > 0, { error: "is empty. Give at least one tag." })
  .refine((tags) => Object.keys(tags).length <= MOST_TAGS, { error: `is too long. Give at most ${MOST_TAGS} tags.` })
  .refine((tags) => Object.keys(tags).every((key) => tagKey.safeParse(key).success), { error: BAD_KEY })
  .meta({
    minProperties: 1,
    maxProperties: MOST_TAGS,
    ...celRules({ rule: `self.all(key, size(key) > 0 && size(key) <= ${LONGEST_KEY})`, message: BAD_KEY }),
  });
