import { MINUTE, type VirtualClock } from "./clock.ts";
import type { Series } from "./metrics.ts";

/** A WebSocket or a stream that outlasts the head of its answer. Whatever it passes through can cut it. */
export class Connection {
  readonly ended: Promise<"closed" | "cut">;
  #end: (how: "closed" | "cut") => void = () => {};

  constructor() {
    this.ended = new Promise((resolve) => {
      this.#end = resolve;
    });
  }

  close(): void {
    this.#end("closed");
  }

  cut(): void {
    this.#end("cut");
  }
}

/** Counts connections as a load balancer's metrics do: those opened in each minute, and those open at any time in it. */
export class ConnectionCount {
  readonly #clock: VirtualClock;
  readonly #active: Series;
  readonly #opened: Series;
  #open = 0;
  #idleUntil = 0;
  #ticking = false;

  constructor(clock: VirtualClock, active: Series, opened: Series) {
    this.#clock = clock;
    this.#active = active;
    this.#opened = opened;
  }

  /** A client keeps its connection for `keptAliveMs` after its request. */
  opened(count: number, keptAliveMs: number): void {
    this.#active.add(count);
    this.#opened.add(count);
    this.#idleUntil = this.#clock.now() + keptAliveMs;
    this.#tickAtNextMinute();
  }

  /** Keeps one of them open until the returned function is called. */
  hold(): () => void {
    this.#open++;
    this.#tickAtNextMinute();
    return () => void this.#open--;
  }

  #tickAtNextMinute(): void {
    if (this.#ticking) return;
    this.#ticking = true;
    this.#clock.after(MINUTE - (this.#clock.now() % MINUTE), () => {
      const carried = this.#open + Number(this.#clock.now() < this.#idleUntil);
      this.#ticking = false;
      if (carried === 0) return;
      this.#active.add(carried);
      this.#tickAtNextMinute();
    });
  }
}
