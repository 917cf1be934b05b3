import { listClaims, watchClaims } from "./claims-api.ts";
import type { ClusterClaim } from "./cluster-claim.ts";
import type { LeaderContext } from "./context.ts";
import { hasCode } from "./kube-api.ts";
import type { SyncQueue } from "./sync-queue.ts";
import { sleep } from "./timing.ts";

const GONE = 410;
// "Too large resource version": the cluster was restored from a backup.
const TOO_NEW = 504;

/** Follows one kind, as an informer does: it lists the objects and then watches from that version. */
export class ClaimWatch {
  readonly #leader: LeaderContext;
  readonly #claims: SyncQueue;
  readonly #kind: ClusterClaim["kind"];
  #resourceVersion = "";
  #relistAt = 0;

  constructor(leader: LeaderContext, claims: SyncQueue, kind: ClusterClaim["kind"]) {
    this.#kind = kind;
    this.#leader = leader;
    this.#claims = claims;
  }

  /** Each kind has its own, so that one healthy watch cannot hide the other's failure. */
  get task(): "watch" | "setWatch" {
    return this.#kind === "CapacityClaim" ? "watch" : "setWatch";
  }

  async list(): Promise<void> {
    const { claims, resourceVersion } = await listClaims(this.#leader, this.#kind);
    this.#claims.replaceAll(this.#kind, claims);
    this.#resourceVersion = resourceVersion;
    this.#relistAt = performance.now() + this.#leader.timing.compareEveryMs;
    if (this.#kind === "CapacityClaim") this.#leader.metrics.lists.inc();
    this.#markHealthy();
  }

  /** Runs one watch request to its end. */
  async watch(): Promise<void> {
    if (performance.now() > this.#relistAt) await this.list();
    const startedAt = performance.now();
    try {
      await watchClaims(this.#leader, this.#kind, this.#resourceVersion, ({ resourceVersion, change }) => {
        this.#resourceVersion = resourceVersion;
        if (change) this.#claims.observe(change.claim, change.gone);
        this.#markHealthy();
      });
    } catch (error) {
      if (hasCode(error, GONE, TOO_NEW)) this.#relistAt = 0;
      throw error;
    }
    this.#markHealthy();
    // This avoids a busy loop behind a proxy that ends every watch at once.
    await sleep(startedAt + this.#leader.timing.firstRetryMs - performance.now(), this.#leader.signal);
  }

  #markHealthy(): void {
    const { health, timing } = this.#leader;
    health.pass(this.task, 2 * timing.watchMs + timing.requestMs);
  }
}
