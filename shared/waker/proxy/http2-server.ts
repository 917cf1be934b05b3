import {
  createServer,
  type Http2Server as NodeServer,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from "node:http2";
import type { Socket } from "node:net";
import type { Handlers } from "../exchange.ts";
import type { Connector } from "./connector.ts";
import { isForOrigin, type RawHeaders } from "./headers.ts";
import { Http2Exchange } from "./http2-exchange.ts";
import { CONNECTION_WINDOW_BYTES, sessionOptions } from "./http2-message.ts";
import { Http2Pool } from "./http2-pool.ts";
import { ignore } from "./sockets.ts";

/** Turns the streams on HTTP/2 connections into exchanges. */
export class Http2Server {
  readonly #server: NodeServer = createServer(sessionOptions({ maxConcurrentStreams: 1024 }));
  readonly #sessions = new Set<ServerHttp2Session>();

  constructor(handlers: Handlers, connector: Connector) {
    const pool = new Http2Pool(connector);
    this.#server.on("session", (session) => {
      this.#sessions.add(session);
      session.on("close", () => this.#sessions.delete(session));
      session.setLocalWindowSize(CONNECTION_WINDOW_BYTES);
    });
    this.#server.on("stream", (stream: ServerHttp2Stream, _headers: unknown, _flags: number, raw?: RawHeaders) => {
      stream.on("error", ignore);
      if (stream.closed || stream.destroyed) return void stream.destroy();
      const exchange = new Http2Exchange(stream, raw ?? [], pool);
      if (isForOrigin(exchange.head)) handlers.serve(exchange);
      else exchange.reply({ status: 400, headers: {}, body: "" });
    });
  }

  accept(socket: Socket): void {
    // HTTP/2 has no use for a half-closed connection, and Node would keep its streams open.
    socket.on("end", () => socket.destroy());
    this.#server.emit("connection", socket);
  }

  /** Sends GOAWAY. Each connection closes after its last stream. */
  close(): void {
    for (const session of this.#sessions) session.close();
  }
}
