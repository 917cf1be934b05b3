import { randomUUID } from "node:crypto";
import type { SpokeConfig } from "../api/config.ts";
import type { LeaderRecord } from "../api/leader-record.ts";
import type { HubRecord } from "../api/state.ts";
import { MINUTE, SECOND } from "../api/time.ts";
import { intercept, interceptEach } from "../aws/intercept.ts";
import { type Hub, regionOf } from "../controllers/runtime/hub.ts";
import type { SpokeAccess } from "../store/spoke-access.ts";
import type { Acquired } from "../store/store.ts";
import { checkLeader } from "./leader-check.ts";
import { leaderIn, readHubRecord, WRITE_LEASE_MS } from "./leader-records.ts";

// This is shorter than a write lease, so that a cached answer is never used just as it expires.
const REUSE_MS = 20 * SECOND;
// The leader check runs each minute. A hub that has missed two may have been down, and been replaced.
const CONFIRMED_MS = 2.5 * MINUTE;

class NotLeaderError extends Error {
  override readonly name = "NotLeaderError";
}

interface Cached<Value> {
  at: number;
  answer: Promise<Value>;
}

/** Anything that is not known to be a read is treated as a write. */
function isRead(method: string, [command]: unknown[]): boolean {
  return method === "send"
    ? /^(Describe|List|Get|Filter)/.test(Object(command).constructor.name)
    : method.startsWith("read");
}

function refusal(spoke: string, { hub, opensAt }: LeaderRecord, own: HubRecord): string {
  if (opensAt !== undefined && hub !== own.appointment.hub) return `The leader in ${spoke} is the hub in ${hub}.`;
  return `${spoke} is being handed to the hub in ${hub}.`;
}

/**
 * Keeps a hub out of every spoke whose leader record does not name it. Reads fail there too, so that such a spoke never
 * counts as warm. A read is sent at the same time as the check, and only writes wait for its result.
 */
export class Fence {
  /** The hub behind the fence. Passes run on this one. */
  readonly hub: Hub;
  /** The result of the last check, if there has been one. */
  wasActive: boolean | undefined;
  readonly #unfenced: Hub;
  readonly #writeLeases = new Map<string, Cached<LeaderRecord>>();
  #role: Cached<HubRecord> | undefined;
  #highestEpoch = 0;

  constructor(hub: Hub) {
    this.#unfenced = hub;
    const store = intercept(hub.store, (method, _args, proceed) => {
      if (method === "acquire") return this.#acquire(proceed() as Promise<Acquired | undefined>);
      return method === "commit" ? this.#requireActive().then(proceed) : proceed();
    });
    this.hub = { ...hub, store, access: (spoke, purpose) => this.#access(spoke, purpose) };
  }

  async isActive(): Promise<boolean> {
    return (await this.#record()).active;
  }

  async checkLeader(worker: string): Promise<void> {
    const record = await checkLeader(this.#unfenced, worker);
    this.#role = { at: this.#unfenced.clock.now(), answer: Promise.resolve(record) };
    this.wasActive = record.active;
  }

  #access(spoke: SpokeConfig, purpose?: "wake"): SpokeAccess {
    return interceptEach(this.#unfenced.access(spoke, purpose), async (method, args, proceed) => {
      if (isRead(method, args)) return (await Promise.all([proceed(), this.#writeLease(spoke)]))[0];
      const until = await this.#writeLease(spoke);
      // This is checked in the same tick as the call, so that a worker that was frozen meanwhile does not write.
      if (until <= this.#unfenced.clock.now()) throw new NotLeaderError(`${spoke.name} answered too late.`);
      return proceed();
    });
  }

  /** Returns the time until which this hub may start writes in the spoke. Throws if it is not the leader there. */
  async #writeLease(spoke: SpokeConfig): Promise<number> {
    const { config, clock } = this.#unfenced;
    const cached = this.#cachedOr(this.#writeLeases.get(spoke.name), () =>
      leaderIn(this.#unfenced.access(spoke).wakerStore, config),
    );
    this.#writeLeases.set(spoke.name, cached);
    try {
      const [held] = await Promise.all([cached.answer, this.#record()]);
      this.#noteEpoch(held);
      const record = await this.#requireActive();
      const ours = held.epoch === record.appointment.epoch && held.hub === regionOf(this.#unfenced);
      if (ours && held.opensAt !== undefined && held.opensAt <= clock.now()) return cached.at + WRITE_LEASE_MS;
      throw new NotLeaderError(refusal(spoke.name, held, record));
    } catch (error) {
      this.#writeLeases.delete(spoke.name);
      throw error;
    }
  }

  /** A higher epoch means that there was a failover, so the cached role is dropped. */
  #noteEpoch({ epoch }: LeaderRecord): void {
    if (epoch <= this.#highestEpoch) return;
    this.#highestEpoch = epoch;
    this.#role = undefined;
  }

  async #acquire(acquiring: Promise<Acquired | undefined>): Promise<Acquired | undefined> {
    const { store, clock } = this.#unfenced;
    const [acquired, active] = await Promise.allSettled([acquiring, this.#requireActive()]);
    if (acquired.status === "rejected") throw acquired.reason;
    if (active.status === "fulfilled") return acquired.value;
    if (acquired.value) await store.release(acquired.value.lease, clock.now());
    throw active.reason;
  }

  async #requireActive(): Promise<HubRecord> {
    const record = await this.#record();
    if (record.active) return record;
    throw new NotLeaderError(`This hub is passive: the spokes name the one in ${record.appointment.hub}.`);
  }

  async #record(): Promise<HubRecord> {
    const cached = this.#cachedOr(this.#role, () => this.#lookUp());
    this.#role = cached;
    const record = await cached.answer.catch((error: unknown) => {
      this.#role = undefined;
      throw error;
    });
    this.#highestEpoch = Math.max(this.#highestEpoch, record.appointment.epoch);
    this.wasActive = record.active;
    // A passive hub asks each time, so that it drops no message once it has been made active.
    if (!record.active && this.#role === cached) this.#role = undefined;
    return record;
  }

  async #lookUp(): Promise<HubRecord> {
    const { store, clock } = this.#unfenced;
    const record = await readHubRecord(store);
    const current =
      record && record.appointment.epoch >= this.#highestEpoch && clock.now() < record.confirmedAt + CONFIRMED_MS;
    return current ? record : checkLeader(this.#unfenced, randomUUID());
  }

  #cachedOr<Value>(last: Cached<Value> | undefined, ask: () => Promise<Value>): Cached<Value> {
    const now = this.#unfenced.clock.now();
    return last && now < last.at + REUSE_MS ? last : { at: now, answer: ask() };
  }
}
