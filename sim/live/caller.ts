// A request on a real socket, in one form for both versions of HTTP.

import { createServer, type IncomingMessage, ServerResponse, STATUS_CODES } from "node:http";
import { createServer as createHttp2Server, type Http2Stream, type ServerHttp2Stream } from "node:http2";
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { headerOf, MAX_HEAD_BYTES, pairsOf, type RawHeaders } from "../../shared/waker/proxy/headers.ts";
import { flushHead, hasBody } from "../../shared/waker/proxy/http1-message.ts";
import { sessionOptions, watchEnding, withHeaders } from "../../shared/waker/proxy/http2-message.ts";
import { ignore, reset } from "../../shared/waker/proxy/sockets.ts";
import type { Headers, HttpResponse } from "../cloud/http.ts";
import { acceptHttp } from "./port.ts";

export type Pairs = [name: string, value: string][];

const HOP_BY_HOP = ["connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade", "trailer"];
// As an Application Load Balancer allows.
const MAX_STREAMS = 128;

export interface Body {
  stream: Readable;
  /** Undefined while it is incomplete: Node ends an HTTP/2 stream that was reset, too. */
  trailers(): Pairs | undefined;
}

export interface Caller {
  version: 1 | 2;
  method: string;
  target: string;
  /** In their order. HTTP/2's authority is `host` here. */
  headers: Pairs;
  body: Body | undefined;
  /** Set if it asks for another protocol. */
  upgrade?: { socket: Socket; early: Buffer };
  /** Emits `close` when the answer is complete, or the client has gone. */
  answer: Writable & { readonly headersSent: boolean };
  /** Unless it is `headOnly`, `end` must follow. */
  respond(status: number, headers: Pairs, headOnly: boolean, statusText?: string): void;
  end(trailers: Pairs): void;
  reset(): void;
}

export function without(headers: Pairs, names: readonly string[]): Pairs {
  return headers.filter(([name]) => !name.startsWith(":") && !names.includes(name.toLowerCase()));
}

/** Content-Length comes last, because Node re-encodes a Content-Disposition that follows it. */
export function endToEnd(headers: Pairs): Pairs {
  const length = headers.filter(([name]) => name.toLowerCase() === "content-length");
  return [...without(headers, [...HOP_BY_HOP, "content-length"]), ...length];
}

export function byName(pairs: Pairs): Headers {
  const headers: Headers = Object.create(null);
  for (const [name, value] of pairs) headers[name.toLowerCase()] = [...(headers[name.toLowerCase()] ?? []), value];
  return headers;
}

/** Gives an answer that is whole, and reads what is left of the request so that the client gets to see it. */
export function answerWith(caller: Caller, { status, headers, body }: HttpResponse): void {
  const pairs = Object.entries(headers).flatMap(([name, values = []]) => values.map((value) => [name, value]));
  const bodiless = status === 204 || status === 304;
  if (!bodiless) pairs.push(["content-length", String(body.length)]);
  const headOnly = bodiless || caller.method === "HEAD";
  caller.respond(status, pairs as Pairs, headOnly);
  caller.body?.stream.resume();
  if (headOnly) return;
  caller.answer.write(body);
  caller.end([]);
}

export function http1Body(message: IncomingMessage): Body {
  return { stream: message, trailers: () => (message.complete ? pairsOf(message.rawTrailers) : undefined) };
}

export function http2Body(stream: Http2Stream): Body {
  const ending = watchEnding(stream);
  return { stream, trailers: () => (ending.complete ? pairsOf(ending.trailers) : undefined) };
}

/** For a stream that waits for trailers. */
export function endStream(stream: Http2Stream, trailers: Pairs): void {
  stream.once("wantTrailers", () => {
    try {
      withHeaders(trailers.flat(), (fields) => stream.sendTrailers(fields));
    } catch (error) {
      stream.destroy(error as Error);
    }
  });
  stream.end();
}

function http1Caller(request: IncomingMessage, response: ServerResponse): Caller {
  const { method = "", url: target = "", rawHeaders, socket } = request;
  return {
    ...{ version: 1, method, target, headers: pairsOf(rawHeaders), answer: response },
    body: hasBody(rawHeaders) ? http1Body(request) : undefined,
    respond(status, headers, headOnly, statusText = STATUS_CODES[status] ?? "") {
      response.writeHead(status, statusText, endToEnd(headers).flat());
      if (headOnly) response.end();
      else flushHead(response);
    },
    end(trailers) {
      response.addTrailers(trailers);
      response.end();
    },
    reset: () => reset(socket),
  };
}

function http2Caller(stream: ServerHttp2Stream, raw: RawHeaders): Caller {
  // A stream that is reset with bytes unread does not close by itself.
  stream.on("error", ignore).on("aborted", () => process.nextTick(() => stream.destroy()));
  const host = headerOf(raw, ":authority") ?? headerOf(raw, "host") ?? "";
  return {
    version: 2,
    method: headerOf(raw, ":method") ?? "",
    target: headerOf(raw, ":path") ?? "",
    headers: [["host", host], ...without(pairsOf(raw), ["host"])],
    body: stream.endAfterHeaders ? undefined : http2Body(stream),
    answer: stream,
    respond(status, headers, headOnly) {
      if (stream.closed || stream.destroyed) return;
      const fields = endToEnd(headers).flatMap(([name, value]) => [name.toLowerCase(), value]);
      withHeaders([":status", String(status), ...fields], (head) =>
        stream.respond(head, { endStream: headOnly, waitForTrailers: !headOnly }),
      );
    },
    end: (trailers) => endStream(stream, trailers),
    reset: () => stream.destroy(new Error("The answer broke off.")),
  };
}

/** Returns a function that takes a connection, and calls `serve` with each of its requests. */
export function httpServer(serve: (caller: Caller) => void, keepAliveTimeout: number): (socket: Socket) => void {
  const http1 = createServer({ maxHeaderSize: MAX_HEAD_BYTES, requestTimeout: 0, keepAliveTimeout });
  http1.maxHeadersCount = 0;
  http1.on("request", (request, response) => serve(http1Caller(request, response)));
  http1.on("upgrade", (request: IncomingMessage, socket: Socket, early: Buffer) => {
    // A load balancer takes up no offer but WebSocket. Node has left the body unparsed, so the request is read again.
    if (request.headers.upgrade?.toLowerCase() !== "websocket") {
      const lines = without(pairsOf(request.rawHeaders), ["upgrade", "http2-settings"]).map((pair) => pair.join(": "));
      const head = [`${request.method} ${request.url} HTTP/${request.httpVersion}`, ...lines, "\r\n"].join("\r\n");
      socket.unshift(Buffer.concat([Buffer.from(head, "latin1"), early]));
      http1.emit("connection", socket);
      return;
    }
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    response.assignSocket(socket);
    response.on("finish", () => socket.destroySoon());
    socket.on("drain", () => response.emit("drain"));
    serve({ ...http1Caller(request, response), body: undefined, upgrade: { socket, early } });
  });
  const http2 = createHttp2Server(sessionOptions({ maxConcurrentStreams: MAX_STREAMS }));
  http2.on("stream", (stream: ServerHttp2Stream, _headers: unknown, _flags: number, raw?: RawHeaders) =>
    serve(http2Caller(stream, raw ?? [])),
  );
  return (socket) => acceptHttp(socket, { http1, http2 });
}
