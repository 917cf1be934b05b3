import { PREFERRED_PRIORITIES, type PriorityRange } from "../../api/config.ts";
import { digest } from "../../api/names.ts";
import type { RuleView } from "../../api/observed.ts";

const NEAR = 100;
const LAST_PRIORITY = 50_000;

/**
 * A priority for a copy of the rule, ahead of it and behind `after`. Unless the owner has reserved some, it avoids the
 * round numbers that they are likely to want next, since a deployment fails if its priority is taken.
 */
export function freePriority(
  rule: Pick<RuleView, "arn" | "priority">,
  after: number,
  reserved: readonly PriorityRange[] | undefined,
  taken: ReadonlySet<number>,
): number | undefined {
  // Services that fall asleep together start their search at different places, and so rarely collide.
  const start = Number.parseInt(digest(rule.arn, 6), 16);
  const search = (ranges: readonly PriorityRange[], roundToo: boolean): number | undefined => {
    for (const range of ranges) {
      const first = Math.max(range.from, after + 1);
      const size = Math.min(range.to, rule.priority - 1) - first + 1;
      for (let step = 0; step < size; step++) {
        const priority = first + ((start + step) % size);
        if (!taken.has(priority) && (roundToo || priority % 5 !== 0)) return priority;
      }
    }
    return undefined;
  };
  if (reserved) return search(reserved, true);
  const anywhere = [
    ...PREFERRED_PRIORITIES,
    { from: rule.priority - NEAR, to: LAST_PRIORITY },
    { from: 1, to: LAST_PRIORITY },
  ];
  return search(anywhere, false) ?? search(anywhere, true);
}
