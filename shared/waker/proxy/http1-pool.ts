import { type Agent, ClientRequest } from "node:http";
import type { Socket } from "node:net";
import type { Destination } from "../exchange.ts";
import { type Connector, REUSE_WITHIN_MS } from "./connector.ts";
import { MAX_HEAD_BYTES } from "./headers.ts";

/** Node's `Agent` cannot say whether a failure came before the connection was made, and is slower. */
export class Http1Connection {
  idleSince: number | undefined;
  readonly socket: Socket;
  readonly #agent: Agent;

  constructor(socket: Socket) {
    this.socket = socket;
    const agent = { keepAlive: true, addRequest: (request: ClientRequest) => request.onSocket(socket) };
    this.#agent = agent as unknown as Agent;
  }

  /** A request whose head is yet to be set. The socket emits `free` when it can take another. */
  request(method: string): ClientRequest {
    this.idleSince = undefined;
    const request = new ClientRequest({ agent: this.#agent, method, setHost: false, maxHeaderSize: MAX_HEAD_BYTES });
    // Headers past a limit would be dropped in silence.
    request.maxHeadersCount = 0;
    return request;
  }
}

function isFresh({ socket, idleSince = 0 }: Http1Connection): boolean {
  return socket.writable && !socket.readableEnded && performance.now() - idleSince < REUSE_WITHIN_MS;
}

/** Kept-alive connections to applications. */
export class Http1Pool {
  readonly #connector: Connector;
  readonly #idle = new Map<string, Http1Connection[]>();
  #sweep: NodeJS.Timeout | undefined;

  constructor(connector: Connector) {
    this.#connector = connector;
  }

  takeIdle(to: Destination): Http1Connection | undefined {
    const idle = this.#idle.get(this.#connector.keyOf(to));
    for (let connection = idle?.pop(); connection; connection = idle?.pop()) {
      if (isFresh(connection)) return connection;
      connection.socket.destroy();
    }
    return undefined;
  }

  async connect(to: Destination): Promise<Http1Connection> {
    const key = this.#connector.keyOf(to);
    const socket = await this.#connector.connect(to, "http/1.1");
    const connection = new Http1Connection(socket);
    socket.on("free", () => this.#release(key, connection));
    // Bytes that nobody asked for would become the next client's answer.
    socket.on("data", () => connection.idleSince === undefined || socket.destroy());
    return connection;
  }

  #release(key: string, connection: Http1Connection): void {
    connection.idleSince = performance.now();
    const idle = this.#idle.get(key);
    if (idle) idle.push(connection);
    else this.#idle.set(key, [connection]);
    this.#sweep ??= setInterval(() => this.#closeStale(), REUSE_WITHIN_MS).unref();
  }

  #closeStale(): void {
    for (const [key, idle] of this.#idle) {
      const fresh = idle.findIndex(isFresh);
      for (const { socket } of idle.splice(0, fresh < 0 ? idle.length : fresh)) socket.destroy();
      if (idle.length === 0) this.#idle.delete(key);
    }
    if (this.#idle.size > 0) return;
    clearInterval(this.#sweep);
    this.#sweep = undefined;
  }
}
