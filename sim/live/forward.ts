// A load balancer's side of the connection to a target. It shares no decision with the waker, which it is there to test.

import { type Agent, type IncomingMessage, request } from "node:http";
import { constants, connect as http2Connect } from "node:http2";
import { connect, type Socket } from "node:net";
import type { Writable } from "node:stream";
import { headerOf, MAX_HEAD_BYTES, pairsOf, type RawHeaders } from "../../shared/waker/proxy/headers.ts";
import { flushHead, headerLines, statusLine } from "../../shared/waker/proxy/http1-message.ts";
import { sessionOptions, withHeaders } from "../../shared/waker/proxy/http2-message.ts";
import { ignore, reset } from "../../shared/waker/proxy/sockets.ts";
import { tunnel } from "../../shared/waker/proxy/tunnel.ts";
import { type Body, type Caller, endStream, endToEnd, http1Body, http2Body, type Pairs, without } from "./caller.ts";
import type { Flow } from "./flow.ts";
import { LOOPBACK } from "./port.ts";

const EXPECTS_NO_BODY = ["GET", "HEAD", "DELETE", "OPTIONS", "TRACE"];

function copy({ stream, trailers }: Body, sink: Writable, flow: Flow, end: (trailers: Pairs) => void): void {
  const onEnd = (): void => {
    const last = trailers();
    if (flow.ended) return;
    if (last) end(last);
    else flow.fail();
  };
  if (stream.readableEnded) onEnd();
  stream.once("end", onEnd).pipe(sink, { end: false });
  flow.watch(stream);
  flow.onEnd(() => stream.unpipe(sink).resume());
}

interface Answer {
  status: number;
  statusText?: string;
  raw: RawHeaders;
  body: Body;
  headOnly?: boolean;
}

function passAnswer(caller: Caller, flow: Flow, { status, statusText, raw, body, headOnly: ends }: Answer): void {
  const headOnly = ends || caller.method === "HEAD" || [204, 205, 304].includes(status);
  if (flow.ended) return;
  flow.isStream = headerOf(raw, "content-type")?.startsWith("text/event-stream") ?? false;
  try {
    caller.respond(status, pairsOf(raw), headOnly, statusText);
  } catch {
    flow.fail();
    return;
  }
  if (headOnly) body.stream.resume();
  else copy(body, caller.answer, flow, caller.end);
}

function join(client: Socket, target: Socket, flow: Flow): void {
  flow.isStream = true;
  flow.onEnd(() => target.writableEnded || reset(target));
  void tunnel(client, target).then(() => flow.end());
  flow.watch(client, target);
}

function http1Headers({ version, method, headers, body, upgrade }: Caller): string[] {
  const cookie = version === 2 ? headerOf(headers.flat(), "cookie") : undefined;
  const raw = endToEnd(cookie ? [...without(headers, ["cookie"]), ["cookie", cookie]] : headers).flat();
  if (upgrade) return [...raw, "Connection", "upgrade", "Upgrade", "websocket"];
  if (headerOf(raw, "content-length") !== undefined) return raw;
  if (body) return [...raw, "Transfer-Encoding", "chunked"];
  return EXPECTS_NO_BODY.includes(method) ? raw : [...raw, "Content-Length", "0"];
}

export function forwardHttp1(caller: Caller, port: number, flow: Flow, agent: Agent): void {
  const { method, target: path, body, upgrade } = caller;
  const headers = http1Headers(caller);
  const outgoing = request({ host: LOOPBACK, port, agent, method, path, headers, maxHeaderSize: MAX_HEAD_BYTES });
  outgoing.maxHeadersCount = 0;
  let answer: IncomingMessage | undefined;
  // A target may answer in full and hang up before it has read the body.
  const failed = (): void => void (answer?.complete || flow.fail());
  flow.onEnd(() => (answer?.complete && outgoing.writableEnded) || outgoing.destroy());
  outgoing.on("error", failed).on("response", (incoming) => {
    answer = incoming.on("error", failed);
    const { statusCode: status = 0, statusMessage: statusText, rawHeaders: raw } = incoming;
    passAnswer(caller, flow, { status, statusText, raw, body: http1Body(incoming) });
  });
  if (upgrade) {
    // Node has let go of this socket, so it no longer closes it on a FIN.
    upgrade.socket.on("end", () => flow.isStream || upgrade.socket.destroy());
    outgoing.on("upgrade", (incoming, target, early) => {
      answer = incoming;
      upgrade.socket.write(
        `${statusLine(101, incoming.statusMessage)}${headerLines(incoming.rawHeaders)}\r\n`,
        "latin1",
      );
      upgrade.socket.write(early);
      target.on("error", ignore).write(upgrade.early);
      join(upgrade.socket, target, flow);
    });
  }
  if (!body) return void outgoing.end();
  flushHead(outgoing);
  copy(body, outgoing, flow, (trailers) => {
    outgoing.addTrailers(trailers);
    outgoing.end();
  });
}

export function forwardHttp2(caller: Caller, port: number, flow: Flow): void {
  const { method, target, headers, body } = caller;
  const session = http2Connect(`http://${LOOPBACK}:${port}`, sessionOptions({})).on("error", ignore);
  flow.onEnd(() => session.destroy());
  const authority = headerOf(headers.flat(), "host") ?? "";
  const raw = [":method", method, ":path", target, ":authority", authority, ...without(headers, ["host"]).flat()];
  const stream = withHeaders(raw, (head) => session.request(head, { endStream: !body, waitForTrailers: !!body }));
  const answer = http2Body(stream);
  let headOnly = false;
  stream.on("error", ignore).on("close", () => headOnly || answer.trailers() || flow.fail());
  stream.on("response", (head, flags, rawAnswer?: RawHeaders) => {
    headOnly = (flags & constants.NGHTTP2_FLAG_END_STREAM) !== 0;
    passAnswer(caller, flow, { status: Number(head[":status"]), raw: rawAnswer ?? [], body: answer, headOnly });
  });
  if (body) copy(body, stream, flow, (trailers) => endStream(stream, trailers));
}

export function forwardTcp(client: Socket, port: number, flow: Flow): void {
  join(client, connect({ host: LOOPBACK, port, noDelay: true }).on("error", ignore), flow);
}
