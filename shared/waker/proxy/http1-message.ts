// Node parses HTTP/1.1 and frames its bodies, but its own way of writing a head changes bytes: it re-encodes
// Content-Disposition, and the whole head if there is an Expect; it adds Transfer-Encoding to a POST without a
// body; it refuses Trailer on the answer to a HEAD. So heads are written here, the only user of its private fields.

import type { IncomingMessage, OutgoingMessage, ServerResponse } from "node:http";
import { headerOf, isNamed, pairsOf, type RawHeaders } from "./headers.ts";

const CHUNKED_LAST = /(^|,)[ \t]*chunked$/i;

export type Framing = "chunked" | "length" | "none" | "ambiguous";

/** How the headers delimit the body. Where two parsers might disagree, a second message could hide in it. */
export function framingOf(raw: RawHeaders): Framing {
  const coding = headerOf(raw, "transfer-encoding");
  const hasLength = headerOf(raw, "content-length") !== undefined;
  if (coding === undefined) return hasLength ? "length" : "none";
  return CHUNKED_LAST.test(coding) && !hasLength ? "chunked" : "ambiguous";
}

export function hasBody(raw: RawHeaders): boolean {
  return headerOf(raw, "transfer-encoding") !== undefined || Number(headerOf(raw, "content-length")) > 0;
}

export function headerLines(raw: RawHeaders, omitted: readonly string[] = []): string {
  let lines = "";
  for (let i = 0; i < raw.length; i += 2) {
    const name = raw[i] as string;
    if (!omitted.some((other) => isNamed(name, other))) lines += `${name}: ${raw[i + 1]}\r\n`;
  }
  return lines;
}

export function statusLine(status: number, text: string | undefined): string {
  return `HTTP/1.1 ${status} ${text ?? ""}\r\n`;
}

/** The head goes out with the first write. */
export function setHead(message: OutgoingMessage, lines: string, chunked: boolean): void {
  (message as OutgoingMessage & { _header: string })._header = `${lines}\r\n`;
  message.chunkedEncoding = chunked;
}

/** `flushHeaders` would encode the head as UTF-8. */
export function flushHead(message: OutgoingMessage): void {
  message.write("", "latin1");
}

export function closeAfter(response: ServerResponse): void {
  (response as ServerResponse & { _last: boolean })._last = true;
}

export function endLike(source: IncomingMessage, message: OutgoingMessage, last?: Buffer): void {
  if (source.rawTrailers.length > 0) message.addTrailers(pairsOf(source.rawTrailers));
  message.end(last);
}
