import { describeError } from "../../api/errors.ts";
import type { Delivery, ForwardOptions } from "../exchange.ts";
import type { RequestBody } from "./body.ts";
import { headerOf, type RawHeaders } from "./headers.ts";

const EVENT_STREAM = /^text\/event-stream\b/i;

/** One call of `forward`. It knows how far the request has come, and so which `Delivery` a failure is. */
export class Attempt {
  stage: "connecting" | "sent" | "answering" = "connecting";
  over = false;
  readonly options: ForwardOptions;
  readonly #body: RequestBody | undefined;
  readonly #settle: (delivery: Delivery) => void;
  #timer: NodeJS.Timeout | undefined;
  #cancel: (() => void) | undefined;

  constructor(options: ForwardOptions, body: RequestBody | undefined, settle: (delivery: Delivery) => void) {
    this.options = options;
    this.#body = body;
    this.#settle = settle;
    // A longer delay would overflow, and fire at once.
    if (options.timeoutMs !== undefined && options.timeoutMs < 2 ** 31) {
      this.#timer = setTimeout(() => this.fail(new Error("the answer timed out")), options.timeoutMs);
    }
  }

  /** From now on the application may have the request. `cancel` tells it that nobody waits for the answer. */
  sent(cancel: () => void): void {
    this.stage = "sent";
    this.#cancel = cancel;
  }

  /** Whether the client is to get this answer. If not, the attempt is over. */
  accepts(status: number, raw: RawHeaders): boolean {
    if (this.over) return false;
    if (this.options.declines?.(status, (name) => headerOf(raw, name))) {
      this.fail(new Error(`the answer was declined, with status ${status}`));
      return false;
    }
    this.answering();
    if (status === 101 || EVENT_STREAM.test(headerOf(raw, "content-type") ?? "")) this.options.onStream?.();
    return !this.over;
  }

  answering(): void {
    this.stage = "answering";
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#body?.forget();
  }

  /** For a failure of which the client has seen nothing. */
  fail(cause: unknown): void {
    const error = describeError(cause);
    const resendable = this.#body?.resendable ?? true;
    this.#stop(this.stage === "connecting" ? { kind: "notSent", error } : { kind: "broken", error, resendable });
  }

  /** For a request that the application guarantees it has not begun to process. */
  refused(cause: unknown): void {
    if (this.#body?.resendable ?? true) this.stage = "connecting";
    this.fail(cause);
  }

  abandon(): void {
    this.#stop({ kind: "done" });
  }

  complete(): void {
    this.#cancel = undefined;
    this.#stop({ kind: "done" });
  }

  #stop(delivery: Delivery): void {
    if (this.over) return;
    this.over = true;
    clearTimeout(this.#timer);
    if (delivery.kind === "done") this.#body?.discard();
    else this.#body?.stop();
    this.#cancel?.();
    this.#settle(delivery);
  }
}
