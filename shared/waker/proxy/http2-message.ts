import type { Http2Stream, OutgoingHttpHeaders, SessionOptions, Settings } from "node:http2";
import { MAX_HEAD_BYTES, pairsOf, type RawHeaders } from "./headers.ts";

/** Node's defaults refuse heads and numbers of streams that a load balancer lets through. */
export function sessionOptions(settings: Settings): SessionOptions {
  return {
    maxHeaderListPairs: MAX_HEAD_BYTES / 32,
    maxSendHeaderBlockLength: 2 * MAX_HEAD_BYTES,
    maxSessionMemory: 256,
    settings: { maxHeaderListSize: 2 * MAX_HEAD_BYTES, ...settings },
  };
}

/** Large, so that only each stream's own window slows it. It costs no memory. */
export const CONNECTION_WINDOW_BYTES = 16 * 1024 * 1024;

/** The name with those letters in capitals whose bits are set in `bits`. */
function spelling(name: string, bits: number): string {
  let rest = bits * 2;
  return name.replace(/[a-z]/g, (letter) => {
    rest >>= 1;
    return rest & 1 ? letter.toUpperCase() : letter;
  });
}

/** Node takes headers as an object and lowercases the keys, so a repeat keeps its place under another spelling. */
function inOrder(raw: RawHeaders): OutgoingHttpHeaders {
  const headers: Record<string, string | string[]> = Object.create(null);
  const counts = new Map<string, number>();
  for (const [name, value] of pairsOf(raw)) {
    const count = counts.get(name) ?? 0;
    counts.set(name, count + 1);
    const key = count === 0 ? name : spelling(name, count);
    const earlier = headers[key];
    headers[key] = earlier === undefined ? value : [earlier, value].flat();
  }
  return headers;
}

function joined(raw: RawHeaders): OutgoingHttpHeaders {
  const headers: Record<string, string | string[]> = Object.create(null);
  for (const [name, value] of pairsOf(raw)) {
    const values = [headers[name] ?? [], value].flat();
    headers[name] = name.endsWith("cookie") ? values : values.join(", ");
  }
  return headers;
}

/** Calls `send` with the headers. Node refuses to repeat some, such as ETag, and then repeats are joined. */
export function withHeaders<T>(raw: RawHeaders, send: (headers: OutgoingHttpHeaders) => T): T {
  try {
    return send(inOrder(raw));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_HTTP2_HEADER_SINGLE_VALUE") throw error;
    return send(joined(raw));
  }
}

export interface Ending {
  /** The peer has sent END_STREAM. */
  complete: boolean;
  trailers: RawHeaders;
}

/**
 * Node emits `end` after a reset too: only END_STREAM ends the data of a stream that is still open. And it emits no
 * `close` for a stream that is reset without an error while bytes are unread or unwritten; `onClosed` hears of that.
 */
export function watchEnding(stream: Http2Stream, onClosed?: () => void): Ending {
  const ending: Ending = { complete: stream.endAfterHeaders || stream.state.remoteClose === 1, trailers: [] };
  const push = stream.push;
  stream.push = (chunk: Buffer | null): boolean => {
    if (chunk === null && !stream.destroyed) {
      if (!stream.closed) ending.complete = true;
      else if (onClosed) process.nextTick(onClosed);
    }
    return push.call(stream, chunk);
  };
  stream.on("trailers", (_headers: unknown, _flags: number, raw?: RawHeaders) => {
    ending.trailers = raw ?? [];
  });
  return ending;
}
