import type { Timing } from "../cloud/place.ts";

/** `--speed` hurries AWS, but not the bytes on a socket or the user's server. So what limits those passes in real time. */
export class Pace {
  readonly #timing: Pick<Timing, "clock" | "assumptions">;
  readonly #speed: number;

  constructor(timing: Pick<Timing, "clock" | "assumptions">, speed: number) {
    this.#timing = timing;
    this.#speed = Math.max(1, speed);
  }

  /** The simulated time in which at least this much real time passes. */
  stretched(ms: number): number {
    return ms * this.#speed;
  }

  /** For a target that has drained in simulated time. Runs once it would have drained in real time too. */
  afterRealDrain(run: () => void): void {
    const { clock, assumptions } = this.#timing;
    if (this.#speed === 1) run();
    else clock.after(this.stretched(assumptions.deregistrationDelayMs) - assumptions.deregistrationDelayMs, run);
  }
}
