import { describeError } from "../api/errors.ts";
import type { LeaderContext } from "./context.ts";
import { retryDelay, sleep } from "./timing.ts";

/** These are the values of the metrics' `duty` label. "ledger" is the task that saves the known claims. */
export const TASKS = ["watch", "setWatch", "statuses", "sync", "comparison", "delivery", "ledger"] as const;
type Task = (typeof TASKS)[number];

/** Which of the leader's tasks are working. A success can expire, so that a task that hangs counts as failing. */
export class TaskHealth {
  readonly #healthyUntil = new Map<string, number>();

  pass(task: Task, forMs = Number.POSITIVE_INFINITY): void {
    this.#healthyUntil.set(task, performance.now() + forMs);
  }

  fail(task: Task | "heartbeat"): void {
    this.#healthyUntil.delete(task);
  }

  isHealthy(task: Task): boolean {
    return performance.now() < (this.#healthyUntil.get(task) ?? 0);
  }
}

/** Runs `step` until it succeeds or leadership ends, backing off after each failure. */
export async function retry(leader: LeaderContext, task: Task | "heartbeat", step: () => Promise<void>): Promise<void> {
  for (let failures = 1; !leader.signal.aborted; failures++) {
    try {
      return await step();
    } catch (error) {
      if (leader.signal.aborted) return;
      leader.health.fail(task);
      leader.metrics.failures.inc({ duty: task });
      leader.log.warn("A task failed and will be retried.", { duty: task, error: describeError(error) });
      await sleep(retryDelay(leader.timing, failures), leader.signal);
    }
  }
}

/** Runs `step` over and over until leadership ends. */
export async function repeat(
  leader: LeaderContext,
  task: Task | "heartbeat",
  step: () => Promise<void>,
): Promise<void> {
  while (!leader.signal.aborted) await retry(leader, task, step);
}
