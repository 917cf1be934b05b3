import { validateHeaderName, validateHeaderValue } from "node:http";
import type { Delivery, Destination, Exchange, ForwardOptions, Reply, RequestHead } from "../exchange.ts";
import { Attempt } from "./attempt.ts";
import type { RequestBody } from "./body.ts";
import { refuseInTurn } from "./refusals.ts";

/** The client's headers have passed a parser. The waker's own have not. */
function validate([name, value]: [string, string]): void {
  validateHeaderName(name);
  validateHeaderValue(name, value);
}

/** What is the same for every protocol: one attempt at a time, at most one answer, and a client that may leave. */
export abstract class BaseExchange implements Exchange {
  closed = false;
  readonly head: RequestHead | undefined;
  protected readonly body: RequestBody | undefined;
  protected attempt: Attempt | undefined;
  #ended = false;
  #onClose: (() => void) | undefined;

  constructor(head: RequestHead | undefined, body: RequestBody | undefined) {
    this.head = head;
    this.body = body;
  }

  protected abstract send(to: Destination, attempt: Attempt): void;
  protected abstract sendReply(reply: Reply): void;
  /** Ends the client's side so that it cannot take what it has for a complete answer. */
  protected abstract resetClient(): void;

  onClose(listener: () => void): void {
    this.#onClose = listener;
    if (this.closed) queueMicrotask(listener);
  }

  forward(to: Destination, options: ForwardOptions): Promise<Delivery> {
    return new Promise((settle) => {
      if (this.#ended || this.attempt?.stage === "answering") return settle({ kind: "done" });
      if (this.attempt?.over === false || this.body?.resendable === false) {
        return settle({ kind: "broken", error: "the request has been sent already", resendable: false });
      }
      const attempt = new Attempt(options, this.body, settle);
      this.attempt = attempt;
      try {
        if (options.addHeader) validate(options.addHeader);
        this.send(to, attempt);
      } catch (error) {
        attempt.fail(error);
      }
    });
  }

  reply(reply: Reply): void {
    if (this.#ended) return;
    if (this.attempt?.stage === "answering") {
      if (!this.attempt.over) this.breakOff();
      return;
    }
    Object.entries(reply.headers).forEach(validate);
    this.#end();
    if (reply.pacedFor === undefined) this.sendReply(reply);
    else refuseInTurn(reply.pacedFor, () => this.sendReply(reply));
  }

  /** The connection to the application has failed. */
  protected upstreamFailed(attempt: Attempt, cause: unknown): void {
    if (attempt.over) return;
    if (attempt.stage === "answering") this.breakOff();
    else attempt.fail(cause);
  }

  protected breakOff(): void {
    this.#end();
    this.resetClient();
  }

  protected clientLeft(): void {
    if (this.#ended) return;
    this.closed = true;
    this.#end();
    this.#onClose?.();
  }

  #end(): void {
    this.#ended = true;
    this.attempt?.abandon();
  }
}
