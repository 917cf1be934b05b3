import {
  type ClientRequest,
  type IncomingMessage,
  type InformationEvent,
  type ServerResponse,
  STATUS_CODES,
} from "node:http";
import type { Socket } from "node:net";
import type { Destination, Reply, RequestHead } from "../exchange.ts";
import type { Attempt } from "./attempt.ts";
import { BaseExchange } from "./base-exchange.ts";
import { afterReads } from "./batch.ts";
import { buffered, pump, RequestBody } from "./body.ts";
import { requestHead } from "./headers.ts";
import {
  closeAfter,
  endLike,
  flushHead,
  framingOf,
  hasBody,
  headerLines,
  setHead,
  statusLine,
} from "./http1-message.ts";
import type { Http1Connection, Http1Pool } from "./http1-pool.ts";
import { reset, wasReset, watchForReset } from "./sockets.ts";
import { tunnel } from "./tunnel.ts";

// The headers that Connection names stay, or a client could have those of the load balancer removed.
const HOP_BY_HOP = ["connection", "keep-alive"];
const HOP_BY_HOP_AND_UPGRADE = [...HOP_BY_HOP, "upgrade"];
const SET_BY_REPLY = [...HOP_BY_HOP, "content-length", "transfer-encoding"];

export interface Http1Client {
  readonly socket: Socket;
  /** False if the connection is to close after its current answer. */
  keepAlive: boolean;
  /** Set by a request to upgrade: what came after its head. It is passed on only once the application agrees. */
  afterUpgrade?: Buffer;
}

export class Http1Exchange extends BaseExchange {
  declare readonly head: RequestHead;
  readonly #request: IncomingMessage;
  readonly #response: ServerResponse;
  readonly #client: Http1Client;
  readonly #pool: Http1Pool;
  #outgoing: ClientRequest | undefined;
  #continued = false;
  #upgraded = false;

  constructor(request: IncomingMessage, response: ServerResponse, client: Http1Client, pool: Http1Pool) {
    const { method = "", url = "", rawHeaders } = request;
    const head = requestHead(method, url, hasBody(rawHeaders), rawHeaders);
    super(head, head.hasBody ? new RequestBody(request) : undefined);
    this.#request = request;
    this.#response = response;
    this.#client = client;
    this.#pool = pool;
    if (head.hasBody || client.afterUpgrade) response.on("close", watchForReset(client.socket));
    // Node has let go of this socket, so it no longer closes it on a FIN.
    if (client.afterUpgrade) client.socket.on("end", () => this.#upgraded || client.socket.destroy());
    response.on("close", () => {
      if (response.writableEnded) this.#answered();
      else if (!this.#upgraded) this.clientLeft();
    });
  }

  protected send(to: Destination, attempt: Attempt): void {
    afterReads(() => attempt.over || this.#connectAndSend(to, attempt));
  }

  protected sendReply({ status, headers, body }: Reply): void {
    const bytes = status === 204 || status === 304 ? undefined : Buffer.from(body);
    const lines = statusLine(status, STATUS_CODES[status]) + headerLines(Object.entries(headers).flat(), SET_BY_REPLY);
    this.#setAnswerHead(bytes ? `${lines}Content-Length: ${bytes.length}\r\n` : lines, false);
    this.#response.end(bytes);
    this.body?.discard();
  }

  protected resetClient(): void {
    reset(this.#client.socket);
  }

  async #connectAndSend(to: Destination, attempt: Attempt): Promise<void> {
    try {
      const connection = this.#pool.takeIdle(to) ?? (await this.#pool.connect(to));
      if (attempt.over) connection.socket.destroy();
      else this.#sendOn(connection, attempt);
    } catch (error) {
      attempt.fail(error);
    }
  }

  #sendOn(connection: Http1Connection, attempt: Attempt): void {
    const { httpVersion, rawHeaders } = this.#request;
    const { method, target } = this.head;
    const outgoing = connection.request(method);
    this.#outgoing = outgoing;
    attempt.sent(() => outgoing.destroy());
    const lines =
      `${method} ${target} HTTP/${httpVersion}\r\n` +
      headerLines(rawHeaders, this.#client.afterUpgrade ? [] : HOP_BY_HOP_AND_UPGRADE) +
      headerLines(attempt.options.addHeader ?? []);
    setHead(outgoing, lines, this.head.hasBody && framingOf(rawHeaders) === "chunked");

    let answer: IncomingMessage | undefined;
    // A failure after a complete answer, such as that of an upload which it refused, leaves the answer good.
    const failed = (error: Error): void => void (answer?.complete || this.upstreamFailed(attempt, error));
    outgoing.on("error", failed);
    outgoing.on("information", (interim) => attempt.over || this.#passInterim(interim));
    outgoing.on("response", (incoming) => {
      answer = incoming.on("error", failed);
      this.#passAnswer(incoming, attempt);
    });
    outgoing.on("upgrade", (incoming, socket, rest) => this.#passUpgrade(incoming, socket, rest, attempt));

    if (!this.body) {
      outgoing.end();
      return;
    }
    outgoing.on("close", () => attempt.stage === "answering" && this.body?.discard());
    flushHead(outgoing);
    this.body.sendTo(outgoing, () => endLike(this.#request, outgoing));
  }

  #passInterim({ statusCode, statusMessage, rawHeaders }: InformationEvent): void {
    const { socket } = this.#client;
    // An endless run of them must not fill the memory.
    if (this.#request.httpVersion === "1.0" || socket.writableNeedDrain) return;
    if (statusCode === 100) {
      if (this.#continued) return;
      this.#continued = true;
    }
    socket.write(`${statusLine(statusCode, statusMessage)}${headerLines(rawHeaders)}\r\n`, "latin1");
  }

  #passAnswer(answer: IncomingMessage, attempt: Attempt): void {
    const { statusCode = 0, statusMessage, rawHeaders } = answer;
    const response = this.#response;
    const framing = framingOf(rawHeaders);
    if (statusCode < 200 || framing === "ambiguous") {
      attempt.fail(new Error("the answer is malformed"));
      return;
    }
    if (!attempt.accepts(statusCode, rawHeaders)) return;

    const bodiless = this.head.method === "HEAD" || statusCode === 204 || statusCode === 304;
    const endsAtClose = !bodiless && framing === "none";
    // In chunks, the client can tell the end of such an answer from a break.
    const addChunks = endsAtClose && this.#request.httpVersion !== "1.0";
    const lines = statusLine(statusCode, statusMessage) + headerLines(rawHeaders, HOP_BY_HOP);
    this.#setAnswerHead(
      addChunks ? `${lines}Transfer-Encoding: chunked\r\n` : lines,
      addChunks || (!bodiless && framing === "chunked"),
    );
    const { socket } = answer;
    if (endsAtClose) socket.prependOnceListener("end", () => wasReset(socket) && this.breakOff());

    // By then the rest of this read is parsed, and a short answer can leave in one write.
    process.nextTick(() => {
      if (attempt.over) return;
      if (answer.complete) {
        const chunks = buffered(answer);
        const body = chunks.length > 1 ? Buffer.concat(chunks) : chunks[0];
        afterReads(() => attempt.over || endLike(answer, response, body));
        return;
      }
      flushHead(response);
      pump(answer, response);
      answer.on("end", () => attempt.over || endLike(answer, response));
    });
  }

  #passUpgrade(answer: IncomingMessage, upstream: Socket, rest: Buffer, attempt: Attempt): void {
    const { socket, afterUpgrade } = this.#client;
    attempt.sent(() => reset(upstream));
    if (!afterUpgrade) attempt.fail(new Error("the application switched protocols unasked"));
    if (!afterUpgrade || !attempt.accepts(101, answer.rawHeaders)) {
      upstream.destroy();
      return;
    }
    this.#upgraded = true;
    socket.write(`${statusLine(101, answer.statusMessage)}${headerLines(answer.rawHeaders)}\r\n`, "latin1");
    socket.write(rest);
    upstream.write(afterUpgrade);
    void tunnel(socket, upstream).then(() => attempt.complete());
  }

  #setAnswerHead(lines: string, chunked: boolean): void {
    const request = this.#request;
    // Such a client may send its body or not, so nobody can tell where its next request begins.
    const awaitsContinue = this.head.hasBody && !this.#continued && !request.complete && "expect" in request.headers;
    const keepAlive =
      this.#client.keepAlive && this.#response.shouldKeepAlive && request.httpVersion !== "1.0" && !awaitsContinue;
    if (!keepAlive) closeAfter(this.#response);
    setHead(this.#response, keepAlive ? lines : `${lines}Connection: close\r\n`, chunked);
  }

  /** The application may answer first and read the body afterwards. */
  #answered(): void {
    const { attempt } = this;
    const outgoing = this.#outgoing;
    // After a hold this exchange is in V8's old space, and even when dead would keep all that it points to.
    this.#outgoing = undefined;
    if (!attempt || attempt.over) return;
    if (!outgoing || outgoing.writableEnded || outgoing.destroyed) {
      attempt.complete();
      return;
    }
    const { socket } = this.#client;
    const onClientClose = (): void => void (this.#request.complete || attempt.abandon());
    outgoing.once("close", () => {
      socket.off("close", onClientClose);
      attempt.complete();
    });
    if (socket.destroyed) onClientClose();
    else socket.once("close", onClientClose);
  }
}
