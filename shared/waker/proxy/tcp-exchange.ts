import type { Socket } from "node:net";
import type { Destination } from "../exchange.ts";
import type { Attempt } from "./attempt.ts";
import { BaseExchange } from "./base-exchange.ts";
import type { Connector } from "./connector.ts";
import { reset, watchForReset } from "./sockets.ts";
import { tunnel } from "./tunnel.ts";

export interface FirstBytes {
  /** All that has been read, with any PROXY header. */
  bytes: Buffer;
  hasPayload: boolean;
}

export class TcpExchange extends BaseExchange {
  readonly #socket: Socket;
  readonly #first: Buffer;
  readonly #connector: Connector;

  constructor(socket: Socket, { bytes, hasPayload }: FirstBytes, connector: Connector) {
    super(undefined, undefined);
    this.#socket = socket;
    this.#first = bytes;
    this.#connector = connector;
    const stopWatching = watchForReset(socket);
    const held = (): boolean => this.attempt?.stage !== "answering";
    socket.on("close", () => {
      stopWatching();
      if (held()) this.clientLeft();
    });
    // After a payload, a FIN may be a half-close from a client that still waits for its answer.
    if (!hasPayload) socket.on("end", () => held() && socket.destroy());
  }

  protected send(to: Destination, attempt: Attempt): void {
    this.#connector.connect(to).then(
      async (upstream) => {
        if (attempt.over) return void upstream.destroy();
        attempt.sent(() => reset(upstream));
        attempt.answering();
        upstream.write(this.#first);
        await tunnel(this.#socket, upstream);
        attempt.complete();
      },
      (error: unknown) => attempt.fail(error),
    );
  }

  protected sendReply(): void {
    this.resetClient();
  }

  protected resetClient(): void {
    reset(this.#socket);
  }
}
