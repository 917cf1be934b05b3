import { createServer, IncomingMessage, type Server, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import type { Handlers } from "../exchange.ts";
import type { Connector } from "./connector.ts";
import { isForOrigin, isNamed, MAX_HEAD_BYTES } from "./headers.ts";
import { type Http1Client, Http1Exchange } from "./http1-exchange.ts";
import { framingOf, hasBody } from "./http1-message.ts";
import { Http1Pool } from "./http1-pool.ts";

/** Node reads pipelined requests without limit while the first is held. */
const MAX_PIPELINED = 64;

interface Client extends Http1Client {
  openRequests: number;
}

/**
 * Node would leave the body of a request to upgrade unparsed, as `Upgrade: h2c` on a POST shows. A server may
 * ignore an offer to upgrade, so such a request is an ordinary one.
 */
class Request extends IncomingMessage {
  declare offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && !hasBody(this.rawHeaders);
  }

  set upgrade(offered: boolean) {
    this.offersUpgrade = offered;
  }

  /** Node fills `headers` for each request only to read Expect. All else here reads the raw ones. */
  _addHeaderLine(name: string, value: string, headers: Record<string, string>): void {
    if (isNamed(name, "expect")) headers.expect = value;
  }
}

function isWellFramed({ rawHeaders, httpVersion }: IncomingMessage): boolean {
  const framing = framingOf(rawHeaders);
  return framing !== "ambiguous" && (httpVersion === "1.1" || (httpVersion === "1.0" && framing !== "chunked"));
}

/** Turns the requests on HTTP/1.1 connections into exchanges, one at a time on each. */
export class Http1Server {
  readonly #handlers: Handlers;
  readonly #pool: Http1Pool;
  readonly #server: Server;
  readonly #clients = new Map<Socket, Client>();

  constructor(handlers: Handlers, connector: Connector) {
    this.#handlers = handlers;
    this.#pool = new Http1Pool(connector);
    // No timeouts: the load balancer ends what is idle, and must never find a connection closing under a request.
    const server = createServer({
      IncomingMessage: Request,
      maxHeaderSize: MAX_HEAD_BYTES,
      requireHostHeader: false,
      requestTimeout: 0,
      headersTimeout: 0,
      keepAliveTimeout: 0,
    });
    server.maxHeadersCount = 0;
    for (const event of ["request", "checkContinue", "checkExpectation"]) server.on(event, this.#onRequest.bind(this));
    for (const event of ["upgrade", "connect"]) server.on(event, this.#onUpgrade.bind(this));
    this.#server = server;
  }

  accept(socket: Socket, { keepAlive }: { keepAlive: boolean }): void {
    this.#clients.set(socket, { socket, keepAlive, openRequests: 0 });
    socket.on("close", () => this.#clients.delete(socket));
    this.#server.emit("connection", socket);
    socket.resume();
  }

  close(): void {
    for (const client of this.#clients.values()) {
      client.keepAlive = false;
      if (client.openRequests === 0) client.socket.destroy();
    }
  }

  #onRequest(request: IncomingMessage, response: ServerResponse): void {
    const { socket } = request;
    const client = this.#clients.get(socket);
    if (!client || ++client.openRequests > MAX_PIPELINED) {
      socket.destroy();
      return;
    }
    response.on("finish", () => {
      if (--client.openRequests === 0 && !client.keepAlive) socket.destroySoon();
    });
    if (response.socket) this.#serve(request, response, client);
    else response.once("socket", () => process.nextTick(() => this.#serve(request, response, client)));
  }

  #onUpgrade(request: IncomingMessage, socket: Socket, afterUpgrade: Buffer): void {
    const client = this.#clients.get(socket);
    if (client?.openRequests !== 0) {
      socket.destroy();
      return;
    }
    // If the application refuses, what the client has sent since must not be read as a request.
    client.keepAlive = false;
    client.afterUpgrade = afterUpgrade;
    const response = new ServerResponse(request);
    response.assignSocket(socket);
    this.#onRequest(request, response);
  }

  #serve(request: IncomingMessage, response: ServerResponse, client: Client): void {
    if (client.socket.destroyed) return;
    const exchange = new Http1Exchange(request, response, client, this.#pool);
    if (isForOrigin(exchange.head) && isWellFramed(request)) {
      this.#handlers.serve(exchange);
      return;
    }
    client.keepAlive = false;
    exchange.reply({ status: 400, headers: {}, body: "" });
  }
}
