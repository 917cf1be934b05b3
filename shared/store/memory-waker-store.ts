import { type LeaderRecord, supersedes } from "../api/leader-record.ts";
import { type OwnersCount, type Route, rankOf, type SelfWake } from "../api/route.ts";
import type { Changes, WakerStore } from "./waker-store.ts";

export class MemoryWakerStore implements WakerStore {
  readonly #routes = new Map<string, Route>();
  readonly #selfWakes = new Map<string, SelfWake>();
  readonly #counts = new Map<string, OwnersCount>();
  readonly #watchers: (() => void)[] = [];
  #changes: Changes = { routes: 0, tasks: 0 };
  #leader: LeaderRecord | undefined;

  async putRoute(route: Route): Promise<void> {
    const stored = this.#routes.get(route.wakerGroupArn);
    if ((stored?.version ?? 0) <= (route.version ?? 0)) this.#routes.set(route.wakerGroupArn, route);
    this.#count("routes");
  }

  async readRoute(wakerGroupArn: string): Promise<Route | undefined> {
    return this.#routes.get(wakerGroupArn);
  }

  async listRoutes(): Promise<Route[]> {
    return [...this.#routes.values()];
  }

  async noteTasksChanged(): Promise<void> {
    this.#count("tasks");
  }

  async readChanges(): Promise<Changes> {
    return this.#changes;
  }

  /** Resolves once the counters differ from these. */
  changedFrom(seen: Changes | undefined): Promise<void> {
    return new Promise((resolve) => (seen === this.#changes ? this.#watchers.push(resolve) : resolve()));
  }

  #count(what: keyof Changes): void {
    this.#changes = { ...this.#changes, [what]: this.#changes[what] + 1 };
    for (const watcher of this.#watchers.splice(0)) watcher();
  }

  async putSelfWake(service: string, selfWake: SelfWake): Promise<void> {
    this.#selfWakes.set(service, selfWake);
  }

  async readSelfWake(service: string): Promise<SelfWake | undefined> {
    return this.#selfWakes.get(service);
  }

  async putOwnersCount(service: string, count: OwnersCount): Promise<void> {
    if (rankOf(count) >= rankOf(this.#counts.get(service) ?? count)) this.#counts.set(service, count);
  }

  async readOwnersCount(service: string): Promise<OwnersCount | undefined> {
    return this.#counts.get(service);
  }

  async readLeader(): Promise<LeaderRecord | undefined> {
    return this.#leader;
  }

  async putLeader(leader: LeaderRecord): Promise<void> {
    if (!this.#leader || supersedes(leader, this.#leader)) this.#leader = leader;
  }
}
