import { findSpoke } from "../../api/config.ts";
import { MINUTE } from "../../api/time.ts";
import { attempt } from "../../aws/attempt.ts";
import { inBatches } from "../../aws/paging.ts";
import { queueDepth } from "../../aws/work-queues.ts";
import type { Hub } from "../runtime/hub.ts";
import { enqueue, type QueuePollWork, type Work } from "../runtime/work.ts";

const CALLS_AT_ONCE = 20;

/** Starts a pass for each sleeper that has a message, or whose queue cannot be read. It needs no lease, as it changes nothing. */
export async function pollQueues(hub: Hub, poll: QueuePollWork): Promise<void> {
  const spoke = findSpoke(hub.config, poll.spoke);
  // A later sweep has queued newer polls.
  if (!spoke || hub.clock.now() > poll.dueAt + MINUTE) return;
  const { sqs } = hub.access(spoke, "wake");
  const check = async ({ claim, service, name, url }: QueuePollWork["queues"][number]): Promise<Work[]> => {
    const at = hub.clock.now();
    const depth = await attempt(queueDepth(sqs, url));
    const work = { type: "claim", claim, trigger: `queue ${name} in ${spoke.name}` } as const;
    if (!depth.ok) return [{ ...work, fromSweep: true, routine: true }];
    return depth.value > 0
      ? [{ ...work, urgent: spoke.name, report: { service, cause: "Message", at, queue: name } }]
      : [];
  };
  const works = await inBatches(poll.queues, CALLS_AT_ONCE, async (some) =>
    (await Promise.all(some.map(check))).flat(),
  );
  await enqueue(
    hub,
    works.map((work) => ({ work })),
    [poll],
  );
}
