import type { Socket } from "node:net";
import { reset, wasReset } from "./sockets.ts";

function copy(from: Socket, to: Socket): Promise<void> {
  from.allowHalfOpen = true;
  from.pipe(to, { end: false });
  const onEnd = (): void => void (wasReset(from) || to.end());
  if (from.readableEnded) onEnd();
  else from.once("end", onEnd);
  return new Promise((resolve) => {
    const onClose = (): void => {
      if (from.errored || !from.readableEnded || !from.writableFinished) reset(to);
      resolve();
    };
    if (from.closed) onClose();
    else from.once("close", onClose);
  });
}

/** Passes on bytes, half-closes and resets in both directions. Resolves when both sockets have closed. */
export async function tunnel(client: Socket, upstream: Socket): Promise<void> {
  await Promise.all([copy(client, upstream), copy(upstream, client)]);
}
