// A queue that has been quiet for hours gets its metrics up to 15 minutes late, so a sleeper's queues are polled.

import { claimId } from "../../api/claim.ts";
import { serviceKey } from "../../api/state.ts";
import { MINUTE, SECOND } from "../../api/time.ts";
import { currentSleep, currentWake } from "../../cycle/phases.ts";
import type { Hub } from "../runtime/hub.ts";
import { enqueue, type QueuePollWork, SWEEP } from "../runtime/work.ts";
import type { Member } from "./snapshot.ts";

const POLL_EVERY_MS = 15 * SECOND;
const QUEUES_PER_MESSAGE = 100;

/** Queues the coming minute's polls of one spoke. Each message lists its queues, so a poll reads no table. */
export function scheduleQueuePolls(hub: Hub, spoke: string, members: Member[]): Promise<void> {
  const queues = members
    .filter(({ state }) => state.name === spoke && currentSleep(state) && !currentWake(state))
    .flatMap(({ record, state }) =>
      (state.discovery?.queues ?? []).map((queue) => ({
        ...queue,
        claim: claimId(record.claim),
        service: serviceKey(state),
      })),
    );
  const polls: { work: QueuePollWork; delayMs: number }[] = [];
  for (let first = 0; first < queues.length; first += QUEUES_PER_MESSAGE) {
    const work = { type: "queues", spoke, queues: queues.slice(first, first + QUEUES_PER_MESSAGE) } as const;
    for (let delayMs = 0; delayMs < MINUTE; delayMs += POLL_EVERY_MS)
      polls.push({ work: { ...work, dueAt: hub.clock.now() + delayMs, trigger: SWEEP }, delayMs });
  }
  return enqueue(hub, polls);
}
