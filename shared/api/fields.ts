import * as z from "zod";

/** A string of a given form, with one message for both a wrong type and a wrong form. */
export function textLike(form: RegExp, what: string, fix: string): z.ZodString {
  const error = ({ input }: { input?: unknown }): string | undefined => {
    if (input === undefined) return undefined;
    const onlyUnquoted = ["number", "boolean"].includes(typeof input) && form.test(String(input));
    return onlyUnquoted && !fix.includes("in quotes")
      ? `${input} is not text. Put it in quotes.`
      : `${JSON.stringify(input)} is not ${what}. ${fix}`;
  };
  return z.string({ error }).regex(form, { error });
}

// The patterns bound the lengths already, but the API server needs a number to work out what a CEL rule may cost.
export const label = textLike(
  /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
  "a valid name",
  "Use up to 63 lowercase letters, digits and hyphens, with no hyphen at either end.",
).meta({ maxLength: 63 });

// 150 characters leave room for the namespace in an alarm's name and in a tag's value.
export const claimName = textLike(
  /^[a-z0-9]([a-z0-9.-]{0,148}[a-z0-9])?$/,
  "a valid name",
  "Use up to 150 lowercase letters, digits, hyphens and dots, starting and ending with a letter or digit.",
).meta({ maxLength: 150 });

export const ecsName = textLike(
  /^[A-Za-z0-9_-]{1,255}$/,
  "an ECS name",
  "Give the name, not the ARN: letters, digits, hyphens and underscores.",
);

/** Positions of the items whose key an earlier item already has. */
export function repeats<Item>(items: readonly Item[], keyOf: (item: Item) => string): number[] {
  const keys = items.map(keyOf);
  return keys.flatMap((key, index) => (keys.indexOf(key) < index ? [index] : []));
}

/** The names in a table that says what each of them means. */
export function namesOf<Name extends string>(meanings: Record<Name, string>): Name[] {
  return Object.keys(meanings) as Name[];
}
