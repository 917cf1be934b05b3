// What the waker's decisions know of a connection. `proxy/` implements this on sockets, and the simulator in memory.

import type { Protocol } from "../api/route.ts";

export interface RequestHead {
  method: string;
  /** The path and query, as the client sent them. */
  target: string;
  /** A body may follow. */
  hasBody: boolean;
  /** By its lowercase name. The values of a repeated header are joined. */
  header(name: string): string | undefined;
}

/** Built from ebb's own records alone. Nothing in a request can change where it connects. */
export interface Destination {
  host: string;
  port: number;
  /** With a name, the certificate must hold it. Without, it goes unchecked, as a load balancer leaves its targets'. */
  tls: { serverName: string | undefined } | undefined;
}

/** An answer that the waker gives itself. */
export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
  /** The service that refuses. In a flood the reply may wait a moment, behind that service's other refusals. */
  pacedFor?: string;
}

export interface ForwardOptions {
  addHeader?: [name: string, value: string];
  /** How long the answer's head may take. Nothing limits an answer that has begun. */
  timeoutMs?: number;
  /** Sees the answer's head. If it returns true, the client gets nothing of that answer. */
  declines?(status: number, header: RequestHead["header"]): boolean;
  /** Is called when the answer turns out to be a protocol upgrade or a stream of server-sent events. */
  onStream?(): void;
}

export type Delivery =
  /** The exchange is over: the client has had the answer or a part of it, or has gone. */
  | { kind: "done" }
  /** No byte left the waker, so the request is safe to send elsewhere. */
  | { kind: "notSent"; error: string }
  /** The application may have received it, and the client has had nothing. `resendable` if its bytes are still at hand. */
  | { kind: "broken"; error: string; resendable: boolean };

/** One request and its answer, or one TCP connection. Its body is not read until it is forwarded. */
export interface Exchange {
  /** Undefined for a TCP connection. */
  readonly head: RequestHead | undefined;
  /** The client has given up. */
  readonly closed: boolean;
  /** Sets the one listener that hears of that. */
  onClose(listener: () => void): void;
  /** Streams in both directions, and resolves when that is over. It never rejects. */
  forward(to: Destination, options: ForwardOptions): Promise<Delivery>;
  /** Ends the exchange. A TCP connection is reset. */
  reply(reply: Reply): void;
}

export interface Handlers {
  serve(exchange: Exchange): void;
  /** A TCP connection has closed without a byte, as a Network Load Balancer's health check does. */
  connected(): void;
}

export interface Listener {
  /** Takes no new connection, and closes the idle ones. */
  close(): void;
}

export interface Network {
  listen(port: number, protocol: Protocol, handlers: Handlers): Promise<Listener>;
  /** Connects and hangs up. Returns why that failed, if it did. */
  tryConnecting(to: Destination): Promise<string | undefined>;
}
