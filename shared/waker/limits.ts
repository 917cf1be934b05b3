import type { WakerContext } from "./context.ts";

// They take about 150 MB, whatever the limits in ebb.yaml.
const MOST_LARGE_HELD = 2000;

/** A request that waits. `refuse` ends its wait. */
export interface Held {
  /** Node reads up to 64 KB of a body before it can be told to wait. */
  large: boolean;
  refuse(): void;
}

/** The spoke's limits on requests. Each of the waker's tasks keeps to an equal share of them. */
export class Limits {
  readonly #limits: WakerContext["limits"];
  readonly #tasks: () => number;
  readonly #open = new Map<string, number>();
  readonly #held = new Map<string, Set<Held>>();
  open = 0;
  #heldInAll = 0;
  #largeHeld = 0;

  constructor(limits: WakerContext["limits"], tasks: () => number) {
    this.#limits = limits;
    this.#tasks = tasks;
  }

  /** Counts a request from its arrival to its end. One service's flood leaves room for the others' requests to wait. */
  admit(service: string): boolean {
    const { concurrency, holdsPerService } = this.#limits;
    const own = this.#open.get(service) ?? 0;
    const most = Math.max(concurrency - holdsPerService, concurrency / 2, holdsPerService);
    if (this.open >= this.#share(concurrency) || own >= this.#share(most)) return false;
    this.#open.set(service, own + 1);
    this.open++;
    return true;
  }

  end(service: string): void {
    this.#open.set(service, (this.#open.get(service) ?? 1) - 1);
    this.open--;
  }

  /** When the spoke is full, a service that holds fewer requests takes a place from the one that holds most. */
  hold(service: string, request: Held): boolean {
    const own = this.#held.get(service) ?? new Set();
    if (own.size >= this.#share(this.#limits.holdsPerService)) return false;
    if (request.large && this.#largeHeld >= MOST_LARGE_HELD) return false;
    if (this.#heldInAll >= this.#share(this.#limits.holdsPerSpoke)) {
      const fullest = [...this.#held.values()].reduce((most, each) => (each.size > most.size ? each : most), own);
      if (fullest.size <= own.size + 1) return false;
      fullest.values().next().value?.refuse();
    }
    this.#held.set(service, own.add(request));
    this.#heldInAll++;
    this.#largeHeld += Number(request.large);
    return true;
  }

  release(service: string, request: Held): void {
    const own = this.#held.get(service);
    if (!own?.delete(request)) return;
    this.#heldInAll--;
    this.#largeHeld -= Number(request.large);
    if (own.size === 0) this.#held.delete(service);
  }

  #share(limit: number): number {
    return Math.ceil(limit / this.#tasks());
  }
}
