import type { Socket } from "node:net";
import { SECOND } from "../../api/time.ts";

const EMPTY = Buffer.alloc(0);

/** The listener for an `error` whose `close` is handled. Without one, the error would end the process. */
export function ignore(): void {}

/** Closes with RST, which the peer cannot take for the end of the data. */
export function reset(socket: Socket): void {
  // A TLS socket cannot be reset, but the TCP socket under it can.
  const tcp = (socket as Socket & { _parent: Socket | null })._parent ?? socket;
  // libuv refuses a reset while a FIN is pending, and Node then leaks the descriptor.
  const sendingFin = socket.writableEnded && !socket.writableFinished;
  if (!socket.destroyed && !tcp.destroyed && !sendingFin) tcp.resetAndDestroy();
  socket.destroy();
}

/**
 * An empty write sends nothing, but fails after a RST. Reading does not always tell: the socket may be paused,
 * and libuv reports a RST that comes together with data as a clean end.
 */
export function wasReset(socket: Socket): boolean {
  if (socket.writable && socket.writableLength === 0) socket.write(EMPTY);
  return socket.errored !== null;
}

/** Makes a socket with unread bytes close when its peer resets it. Returns a function that stops watching. */
export function watchForReset(socket: Socket): () => void {
  const timer = setInterval(wasReset, SECOND, socket).unref();
  return () => clearInterval(timer);
}

/** Reads until there is `enough`, the socket ends or the returned function is called. Then it pauses the socket. */
export function readUntil(
  socket: Socket,
  enough: (bytes: Buffer) => boolean,
  then: (bytes: Buffer) => void,
): () => void {
  let bytes: Buffer = EMPTY;
  let reading = true;
  const stop = (): void => {
    if (!reading) return;
    reading = false;
    socket.pause().off("data", onData).off("end", stop).off("close", stop);
    then(bytes);
  };
  const onData = (chunk: Buffer): void => {
    bytes = Buffer.concat([bytes, chunk]);
    if (enough(bytes)) stop();
  };
  socket.on("data", onData).on("end", stop).on("close", stop).resume();
  return stop;
}
