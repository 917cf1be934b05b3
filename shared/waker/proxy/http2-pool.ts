import { type ClientHttp2Session, type ClientHttp2Stream, connect } from "node:http2";
import type { Destination } from "../exchange.ts";
import { CONNECT_TIMEOUT_MS, type Connector, REUSE_WITHIN_MS } from "./connector.ts";
import { CONNECTION_WINDOW_BYTES, sessionOptions } from "./http2-message.ts";

/** What a slow client can make the waker buffer, and what a round trip to another region can carry. */
const STREAM_WINDOW_BYTES = 512 * 1024;

interface Connection {
  session: ClientHttp2Session;
  streams: number;
  idleSince: number;
  idleTimer: NodeJS.Timeout;
}

function hasRoom({ session, streams, idleSince }: Connection): boolean {
  if (session.closed || session.destroyed) return false;
  if (streams === 0 && performance.now() - idleSince >= REUSE_WITHIN_MS) return false;
  return streams < (session.remoteSettings.maxConcurrentStreams ?? Infinity);
}

/** HTTP/2 connections to applications. It opens another when they are full, so no stream waits for a long one. */
export class Http2Pool {
  readonly #connector: Connector;
  readonly #open = new Map<string, Set<Connection>>();
  readonly #opening = new Map<string, Promise<void>>();

  constructor(connector: Connector) {
    this.#connector = connector;
  }

  /** Calls `start` with a connection that has room for one more stream. */
  async use(to: Destination, start: (session: ClientHttp2Session) => ClientHttp2Stream | undefined): Promise<void> {
    const key = this.#connector.keyOf(to);
    let connection = this.#find(key);
    while (!connection) {
      const opening = this.#opening.get(key) ?? this.#connect(key, to).finally(() => this.#opening.delete(key));
      this.#opening.set(key, opening);
      await opening;
      connection = this.#find(key);
    }
    const stream = start(connection.session);
    if (!stream) return;
    connection.streams++;
    stream.on("close", () => {
      if (--connection.streams > 0) return;
      connection.idleSince = performance.now();
      connection.idleTimer.refresh();
    });
  }

  #find(key: string): Connection | undefined {
    for (const connection of this.#open.get(key) ?? []) if (hasRoom(connection)) return connection;
    return undefined;
  }

  async #connect(key: string, to: Destination): Promise<void> {
    const session = await this.#handshake(to);
    const idleTimer = setTimeout(() => connection.streams > 0 || session.destroy(), REUSE_WITHIN_MS).unref();
    const connection: Connection = { session, streams: 0, idleSince: performance.now(), idleTimer };
    if (!hasRoom(connection)) throw new Error("the application takes no stream");
    session.setLocalWindowSize(CONNECTION_WINDOW_BYTES);
    const open = this.#open.get(key) ?? new Set();
    this.#open.set(key, open.add(connection));
    session.on("close", () => {
      open.delete(connection);
      if (open.size === 0) this.#open.delete(key);
    });
  }

  /** Waits for the application's SETTINGS, which prove that it speaks HTTP/2 before any request is sent. */
  async #handshake(to: Destination): Promise<ClientHttp2Session> {
    const deadline = performance.now() + CONNECT_TIMEOUT_MS;
    const socket = await this.#connector.connect(to, "h2");
    // Each request brings its own authority.
    const session = connect("http://unused.invalid", {
      ...sessionOptions({ enablePush: false, initialWindowSize: STREAM_WINDOW_BYTES }),
      createConnection: () => socket,
    });
    const left = Math.max(0, deadline - performance.now());
    const timer = setTimeout(() => session.destroy(new Error("the connection timed out")), left);
    return new Promise<ClientHttp2Session>((resolve, reject) => {
      session.on("error", reject).on("close", () => reject(new Error("the connection closed")));
      session.once("remoteSettings", () => resolve(session));
    }).finally(() => clearTimeout(timer));
  }
}
