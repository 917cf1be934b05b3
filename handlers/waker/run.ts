// The life of the waker's process: readiness, metrics, and the ways in which it ends.

import { once } from "node:events";
import { createServer } from "node:http";
import { type Clock, MINUTE, SECOND } from "../../shared/api/time.ts";
import type { Waker } from "../../shared/waker/waker.ts";
import type { SummingTelemetry } from "./telemetry.ts";

/** By then a task that has read its routes is ready, whether or not a load balancer has checked it. */
export const READY_WITHIN_MS = 4 * MINUTE;

interface Process {
  waker: Pick<Waker, "run" | "stop" | "isReady" | "open">;
  telemetry: SummingTelemetry;
  clock: Clock;
  readyPort: number;
  stop: AbortSignal;
}

/** Resolves with the exit code. A task that was ready once stays in front, even if it loses the table later. */
export async function runWaker({ waker, telemetry, clock, readyPort, stop }: Process): Promise<number> {
  const readiness = createServer((_, response) => response.writeHead(waker.isReady ? 200 : 503).end());
  await once(readiness.listen(readyPort, "127.0.0.1"), "listening");
  const giveUpAt = clock.now() + READY_WITHIN_MS;
  const givesUp = (): boolean => clock.now() >= giveUpAt && !waker.isReady;
  let publishAt = clock.now() + MINUTE;
  const watchUntil = async (done: () => boolean): Promise<void> => {
    while (!done()) {
      await clock.sleep(SECOND);
      telemetry.noteOpen(waker.open);
      if (clock.now() < publishAt) continue;
      publishAt = clock.now() + MINUTE;
      telemetry.publish();
    }
  };

  void waker.run();
  await watchUntil(() => stop.aborted || givesUp());
  const exitCode = stop.aborted ? 0 : 1;
  if (stop.aborted) telemetry.info("Stopping.", { open: waker.open });
  else telemetry.warn("The routes still cannot be read, so the task ends. Check its subnet's route to DynamoDB.");

  let stopped = false;
  const stopping = waker.stop().finally(() => {
    stopped = true;
  });
  await Promise.all([stopping, watchUntil(() => stopped)]);
  telemetry.publish();
  readiness.close();
  return exitCode;
}
