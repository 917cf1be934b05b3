import { type Clock, SECOND } from "../api/time.ts";
import type { Exchange, RequestHead } from "./exchange.ts";
import type { Held, Limits } from "./limits.ts";
import type { Targets } from "./targets.ts";

const POLL_MS = SECOND;
// Released all at once, thousands would each open a connection, and together outgrow the task's memory.
// The pace is about what one core can pass on. It does not wait for answers, so a slow application does not slow it.
const RELEASED_AT_ONCE = 50;
const RELEASE_GAP_MS = 20;
const SMALL_BODY_BYTES = 8192;

function mayBeLarge(head: RequestHead | undefined): boolean {
  return head?.hasBody === true && !(Number(head.header("content-length")) <= SMALL_BODY_BYTES);
}

interface Waiting extends Held {
  until: number;
  release(): void;
}

/** The requests that wait for one target group's tasks. They share one timer and one look-up. */
export class Hold {
  readonly #clock: Clock;
  readonly #limits: Limits;
  readonly #service: string;
  readonly #targets: Targets;
  readonly #waiting = new Set<Waiting>();
  #polling = false;
  #releasing = false;

  constructor(clock: Clock, limits: Limits, service: string, targets: Targets) {
    this.#clock = clock;
    this.#limits = limits;
    this.#service = service;
    this.#targets = targets;
  }

  /** True once a task is healthy. False if the time runs out, a limit is reached or the client goes. */
  wait(exchange: Exchange, until: number): Promise<boolean> {
    return new Promise((resolve) => {
      const end = (released: boolean): void => {
        this.#waiting.delete(request);
        this.#limits.release(this.#service, request);
        resolve(released);
      };
      const request: Waiting = {
        until,
        large: mayBeLarge(exchange.head),
        release: () => end(true),
        refuse: () => end(false),
      };
      if (exchange.closed || this.#clock.now() >= until || !this.#limits.hold(this.#service, request))
        return resolve(false);
      this.#waiting.add(request);
      exchange.onClose(request.refuse);
      if (!this.#polling) void this.#poll();
    });
  }

  refuseAll(): void {
    for (const request of this.#waiting) request.refuse();
  }

  async #poll(): Promise<void> {
    this.#polling = true;
    while (this.#waiting.size > 0) {
      await this.#clock.sleep(POLL_MS);
      const now = this.#clock.now();
      for (const request of this.#waiting) if (now >= request.until) request.refuse();
      // Not awaited, so that a call that hangs keeps no request past its time.
      if (this.#waiting.size > 0) void this.#targets.refresh().then(() => this.#releaseIfHealthy());
    }
    this.#polling = false;
  }

  /** Oldest first. A request that comes back because no task took it waits for the next poll. */
  async #releaseIfHealthy(): Promise<void> {
    if (this.#releasing || !this.#targets.known()?.length) return;
    this.#releasing = true;
    for (let rest = [...this.#waiting]; rest.length > 0; ) {
      const soon = this.#clock.now() + POLL_MS;
      // One whose time is nearly up does not wait for its turn.
      rest = rest.filter((request, index) => {
        if (index >= RELEASED_AT_ONCE && request.until > soon) return true;
        if (this.#waiting.has(request)) request.release();
        return false;
      });
      if (rest.length > 0) await this.#clock.sleep(RELEASE_GAP_MS);
    }
    this.#releasing = false;
  }
}
