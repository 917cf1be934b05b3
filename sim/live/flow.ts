import type { Readable } from "node:stream";
import type { Routed } from "../cloud/alb.ts";
import { SECOND } from "../cloud/clock.ts";
import { Connection } from "../cloud/connections.ts";
import type { Target } from "../cloud/elb.ts";
import type { Workload } from "../workload.ts";
import type { Pace } from "./pace.ts";
import { taskOf } from "./task-ports.ts";

type Chosen = Extract<Routed, { target: Target }>;

/** One request or TCP connection, from when the load balancer has chosen its target until it ends. */
export class Flow {
  ended = false;
  /** A WebSocket, a stream of events or a TCP connection. It has no end to wait for when its target has drained. */
  isStream = false;
  readonly #workload: Workload;
  readonly #idleMs: number;
  readonly #onFailure: (status: 502 | 504) => void;
  readonly #releases: (() => void)[];
  #activeAt: number;

  constructor(workload: Workload, { group, target }: Chosen, pace: Pace, onFailure: (status: 502 | 504) => void) {
    const { region, listener } = workload;
    this.#workload = workload;
    this.#idleMs = pace.stretched(listener.loadBalancer.idleTimeoutSeconds * SECOND);
    this.#onFailure = onFailure;
    this.#activeAt = region.place.clock.now();
    const connection = taskOf(region, (task) => task.target === target)?.connect() ?? new Connection();
    target.registered?.connections.add(connection);
    this.#releases = [
      region.alb.holdOpen(listener, group),
      () => connection.close(),
      () => target.registered?.connections.delete(connection),
    ];
    void connection.ended.then(() => {
      if (this.isStream) this.fail();
      else if (!this.ended) pace.afterRealDrain(() => this.fail());
    });
    this.#checkIdle();
  }

  /** Bytes from any of these reset the idle timeout. Call it once they are piped. */
  watch(...streams: Readable[]): void {
    this.#touch();
    for (const stream of streams) stream.on("data", this.#touch);
  }

  onEnd(release: () => void): void {
    this.#releases.push(release);
  }

  end(): void {
    this.ended = true;
    for (const release of this.#releases.splice(0)) release();
  }

  fail(status: 502 | 504 = 502): void {
    if (this.ended) return;
    this.end();
    this.#onFailure(status);
  }

  readonly #touch = (): void => {
    this.#activeAt = this.#workload.region.place.clock.now();
  };

  #checkIdle(): void {
    const { clock } = this.#workload.region.place;
    const leftMs = Math.ceil(this.#activeAt + this.#idleMs - clock.now());
    if (leftMs <= 0) this.fail(504);
    else if (!this.ended) clock.after(leftMs, () => this.#checkIdle());
  }
}
