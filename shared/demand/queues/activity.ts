// What a queue's depth and metrics say about its use.

import type { QueueFlow } from "../../api/observed.ts";
import { type Why, why } from "../../api/reasons.ts";
import { HOUR, MINUTE } from "../../api/time.ts";

/** How far back ebb looks for a message that comes back again and again. */
export const RETRIES_SPAN_MS = 6 * HOUR;
const RECEIVES_TOLERATED = 3;

export interface QueueActivity {
  name: string;
  /** The messages that are visible, in flight or delayed now. */
  depth: number;
  flow: QueueFlow | undefined;
}

function lastMinuteOf(counts: number[]): number {
  return counts.findLastIndex((count) => count > 0);
}

/** The end of the last minute in which the queue held or moved a message. A fast worker shows a depth of 0 at every poll. */
export function activeUntil({ depth, flow }: QueueActivity, now: number): number {
  if (depth > 0) return now;
  if (!flow) return Number.NEGATIVE_INFINITY;
  const last = Math.max(...[flow.sent, flow.received, flow.deleted, flow.inFlight].map(lastMinuteOf));
  return last < 0 ? Number.NEGATIVE_INFINITY : flow.start + (last + 1) * MINUTE;
}

/** SQS leaves such a message out of the age of the oldest, so this counts receives since the last deletion. */
export function stuckMessage({ name, depth, flow }: QueueActivity): Why | undefined {
  const receives = flow?.received.slice(lastMinuteOf(flow.deleted) + 1).reduce((sum, count) => sum + count, 0) ?? 0;
  if (depth === 0 || receives <= RECEIVES_TOLERATED * depth) return undefined;
  const found = `Messages in the queue ${name} are received again and again, and none is deleted.`;
  return why("MessageStuck", `${found} Give the queue a dead-letter queue, or repair the worker.`);
}
