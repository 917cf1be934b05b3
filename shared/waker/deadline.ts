import type { Route } from "../api/route.ts";
import { SECOND } from "../api/time.ts";
import type { RequestHead } from "./exchange.ts";

// The waker's own answer must still beat the load balancer's 504.
const REPLY_MARGIN_MS = 2 * SECOND;
// Nothing says how long an answer will take, but an owner with slow ones has a long idle timeout.
export const SHARE_KEPT_FOR_ANSWER = 0.5;
const IDEMPOTENT = new Set(["GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"]);

/** Nothing is known of what a TCP connection carries. */
export function isIdempotent(head: RequestHead | undefined): boolean {
  return head !== undefined && IDEMPOTENT.has(head.method);
}

/** The time that one request has. The load balancer's idle timeout bounds its hold and its answer together. */
export interface Deadline {
  holdUntil: number;
  /** From then on it is refused, and not sent. */
  sendBy: number;
  /** When to give up on an answer, for a request that can still be refused after it has been sent. */
  answerBy?: number;
}

export function deadlineOf(
  { holdMs, idleTimeoutMs }: Route,
  head: RequestHead | undefined,
  arrivedAt: number,
): Deadline {
  const lastMoment = arrivedAt + Math.max(idleTimeoutMs - REPLY_MARGIN_MS, idleTimeoutMs * SHARE_KEPT_FOR_ANSWER);
  if (!head) return { holdUntil: arrivedAt + holdMs, sendBy: lastMoment };
  // An upload may rightly take longer than the idle timeout, so only a request without a body can be given up on.
  if (isIdempotent(head) && !head.hasBody)
    return { holdUntil: arrivedAt + holdMs, sendBy: lastMoment, answerBy: lastMoment };
  const sendBy = arrivedAt + idleTimeoutMs * (1 - SHARE_KEPT_FOR_ANSWER);
  return { holdUntil: Math.min(arrivedAt + holdMs, sendBy), sendBy };
}
