// A caller that is refused at once asks again at once, and a few dozen such callers fill every turn of the event loop.
// While their refusals wait here, their connections are quiet, and other services' requests find the core free.

// A thousand a second, which even a quarter of a vCPU can spare.
const PER_ROUND = 4;
const ROUND_MS = 4;
/** Callers that do not wait for answers cannot be slowed. This bounds their memory, and a wait to about half a second. */
const MOST_WAITING = 500;

interface Queue {
  waiting: (() => void)[];
  leftInRound: number;
}

/** By service. One for the process, as the event loop is. */
const queues = new Map<string, Queue>();

function startRound(service: string, waiting: Queue["waiting"]): Queue {
  const due = waiting.splice(0, PER_ROUND);
  const queue = { waiting, leftInRound: PER_ROUND - due.length };
  queues.set(service, queue);
  setTimeout(() => (waiting.length > 0 ? startRound(service, waiting) : queues.delete(service)), ROUND_MS);
  for (const send of due) send();
  return queue;
}

/** Calls `send` at once, unless the service is flooded. */
export function refuseInTurn(service: string, send: () => void): void {
  const queue = queues.get(service) ?? startRound(service, []);
  queue.waiting.push(send);
  if (queue.leftInRound-- > 0 || queue.waiting.length > MOST_WAITING) queue.waiting.shift()?.();
}
