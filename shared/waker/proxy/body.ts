import type { Readable, Writable } from "node:stream";

const MAX_KEPT_BYTES = 64 * 1024;

/**
 * Copies with back-pressure, and returns a function that stops it. Unlike `pipe` it ends nothing, and it does not
 * wait for `drain`, which an HTTP/1.1 request no longer emits once its answer is complete.
 */
export function pump(source: Readable, sink: Writable): () => void {
  let unwritten = 0;
  let stopped = false;
  const onWritten = (): void => {
    if (--unwritten === 0 && !stopped) source.resume();
  };
  const onData = (chunk: Buffer): void => {
    unwritten++;
    if (!sink.write(chunk, onWritten)) source.pause();
  };
  source.on("data", onData).resume();
  return () => {
    stopped = true;
    source.pause().off("data", onData);
  };
}

/** Takes what has arrived and has not been read. */
export function buffered(source: Readable): Buffer[] {
  const chunks: Buffer[] = [];
  for (let chunk = source.read(); chunk !== null; chunk = source.read()) chunks.push(chunk);
  return chunks;
}

/** A request's body. It keeps what it has read, while that is little, so that it can be sent again. */
export class RequestBody {
  readonly #source: Readable;
  #kept: Buffer[] | undefined = [];
  #readBytes = 0;
  #stop: (() => void) | undefined;

  constructor(source: Readable) {
    this.#source = source;
  }

  get resendable(): boolean {
    return this.#kept !== undefined;
  }

  sendTo(sink: Writable, onEnd: () => void): void {
    const source = this.#source;
    for (const chunk of this.#kept ?? []) sink.write(chunk);
    if (source.readableEnded) {
      onEnd();
      return;
    }
    const keep = (chunk: Buffer): void => {
      this.#readBytes += chunk.length;
      if (this.#readBytes > MAX_KEPT_BYTES) this.forget();
      this.#kept?.push(chunk);
    };
    const stopPump = pump(source.on("data", keep).on("end", onEnd), sink);
    this.#stop = () => {
      stopPump();
      source.off("data", keep).off("end", onEnd);
    };
  }

  stop(): void {
    this.#stop?.();
    this.#stop = undefined;
  }

  forget(): void {
    this.#kept = undefined;
  }

  /** Reads what is left, so that a client that is still sending gets to see its answer. */
  discard(): void {
    this.stop();
    this.#source.resume();
  }
}
