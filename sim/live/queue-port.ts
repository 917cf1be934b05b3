import { createServer } from "node:http";
import type { WorkQueue } from "../cloud/work-queue.ts";
import { openPort, type Port } from "./port.ts";

/** A way to give a simulated worker a job: each POST puts one message in its queue. */
export function openQueuePort(queue: WorkQueue): Promise<Port> {
  const server = createServer((request, response) => {
    const sent = request.method === "POST";
    if (sent) queue.send();
    const counts = `${queue.visible.length + queue.delayed.size} waiting, ${queue.inFlight.size} in flight, ${queue.jobs.done} done`;
    response.writeHead(sent ? 202 : 200, { "content-type": "text/plain; charset=utf-8" });
    response.end(`The queue ${queue.name} has ${counts}. A POST sends it a message.\n`);
  });
  return openPort((socket) => server.emit("connection", socket));
}
