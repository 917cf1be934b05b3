import type { Clock } from "../api/time.ts";

/** Spaces calls out, so that the waker leaves most of an API's quota to the hub. */
export class Pacer {
  readonly #clock: Clock;
  readonly #gapMs: () => number;
  readonly #burst: number;
  readonly #waiting = { urgent: [] as (() => void)[], other: [] as (() => void)[] };
  #nextAt = 0;
  #running = false;

  constructor(clock: Clock, gapMs: () => number, burst: number) {
    this.#clock = clock;
    this.#gapMs = gapMs;
    this.#burst = burst;
  }

  /** Resolves when the next call may be made. */
  turn(priority: "urgent" | "other" = "other"): Promise<void> {
    const turn = new Promise<void>((resolve) => this.#waiting[priority].push(resolve));
    if (!this.#running) void this.#run();
    return turn;
  }

  async #run(): Promise<void> {
    const { urgent, other } = this.#waiting;
    this.#running = true;
    // One turn in four is kept for the other calls, so that many wakes cannot keep a task out of its groups.
    for (let turns = 1; urgent.length + other.length > 0; turns++) {
      const waitMs = Math.min(this.#nextAt - this.#clock.now(), this.#gapMs());
      if (waitMs > 0) await this.#clock.sleep(waitMs);
      this.#nextAt = Math.max(this.#nextAt, this.#clock.now() - this.#burst * this.#gapMs()) + this.#gapMs();
      ((turns % 4 === 0 ? other.shift() : undefined) ?? urgent.shift() ?? other.shift())?.();
    }
    this.#running = false;
  }
}
