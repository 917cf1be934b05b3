// One task's place in one target group, from when the hub attaches a route until it detaches it.

import { describeError } from "../api/errors.ts";
import { isWakerTarget, type TargetView } from "../api/observed.ts";
import type { GroupSettings, Route } from "../api/route.ts";
import { MINUTE, SECOND } from "../api/time.ts";
import { deregisterTargets, describeTargets, registerTarget } from "../aws/target-groups.ts";
import type { WakerContext } from "./context.ts";
import { report } from "./demand.ts";
import type { Exchange, Listener } from "./exchange.ts";
import { healthAnswer, isHealthCheck } from "./replies.ts";
import { Requests, type Shared } from "./requests.ts";

const FIRST_CHECK_MS = MINUTE;
const CHECK_MARGIN_MS = 5 * SECOND;
// A group that no rule uses gets no health checks.
const UNCHECKED_MS = 5 * MINUTE;
// The hub deregisters the waker itself, all tasks in one call.
const HUB_DEREGISTERS_MS = 15 * SECOND;
// A registration can land this late, and its port must not lead to another service by then.
const PORT_KEPT_MS = 20 * MINUTE;

export interface Surroundings extends Shared {
  /** The addresses of the waker's running tasks, if ECS has said. */
  peers(): string[] | undefined;
  /** Another registration of this task that has taken this one's place in its group. */
  successor(registration: Registration): Registration | undefined;
}

/** Each registration has a port of its own, so a deregistration that lands late cannot remove the next sleep's. */
export class Registration {
  route: Route;
  readonly port: number;
  readonly attachedAt: number | undefined;
  readonly requests: Requests;
  /** When the load balancer last checked its health. */
  checkedAt: number | undefined;
  /** Its port is closed, and free for another. */
  ended = false;
  readonly #context: WakerContext;
  readonly #around: Surroundings;
  readonly #settings: GroupSettings;
  #listener: Listener | undefined;
  #registeredAt: number | undefined;
  #retiredAt: number | undefined;
  #dueAt = 0;
  #rechecks = false;
  #busy = false;

  constructor(context: WakerContext, around: Surroundings, route: Route, settings: GroupSettings, port: number) {
    this.#context = context;
    this.#around = around;
    this.#settings = settings;
    this.route = route;
    this.attachedAt = route.attachedAt;
    this.port = port;
    this.requests = new Requests(context, around, () => this.route);
  }

  get isWanted(): boolean {
    return this.#retiredAt === undefined;
  }

  retire(): void {
    if (!this.isWanted) return;
    this.#retiredAt = this.#context.clock.now();
    this.#dueAt = this.#retiredAt + HUB_DEREGISTERS_MS;
  }

  /** Makes the next `reconcile` read the group, where a task may have died. */
  recheck(): void {
    this.#rechecks = true;
  }

  /** Reads the group only when something may be wrong. Health checks that keep coming show that nothing is. */
  async reconcile(): Promise<void> {
    const due = this.#context.clock.now() >= this.#dueAt || (this.#rechecks && this.isWanted);
    if (this.#busy || !due) return;
    this.#busy = true;
    this.#rechecks = false;
    try {
      await (this.isWanted ? this.#join() : this.#leaveForGood());
    } catch (error) {
      const fields = { claim: this.route.claim, group: this.route.wakerGroupArn, error: describeError(error) };
      this.#context.telemetry.warn("The waker could not join or leave a target group.", fields);
      this.#context.telemetry.count("RegistrationsFailed");
      this.#rechecks = true;
    }
    this.#busy = false;
  }

  /** For a task that is stopping, and cannot wait its turn. */
  async leaveNow(): Promise<void> {
    await deregisterTargets(this.#context.apis.elb, this.route.wakerGroupArn, [this.#own]);
  }

  get #own(): { id: string; port: number } {
    return { id: this.#context.address, port: this.port };
  }

  #isOwn({ id, port, state }: TargetView): boolean {
    return id === this.#context.address && port === this.port && state !== "draining";
  }

  #serve(exchange: Exchange): void {
    if (exchange.head && isHealthCheck(exchange.head)) {
      this.#checked();
      exchange.reply(healthAnswer(this.#settings, this.requests.isServing));
    } else void this.requests.serve(exchange);
  }

  #checked(): void {
    this.checkedAt = this.#context.clock.now();
    if (this.isWanted) this.#dueAt = this.checkedAt + this.#silenceMs;
    // It may be back in the group, by a registration that has landed late.
    else this.#dueAt = Math.min(this.#dueAt, this.checkedAt + HUB_DEREGISTERS_MS);
  }

  get #silenceMs(): number {
    return 2 * this.#settings.checkIntervalMs + CHECK_MARGIN_MS;
  }

  async #wakerTargets(): Promise<TargetView[]> {
    await this.#around.elb.turn();
    return (await describeTargets(this.#context.apis.elb, this.route.wakerGroupArn)).filter(isWakerTarget);
  }

  async #join(): Promise<void> {
    const { apis, clock, network, store } = this.#context;
    const handlers = { serve: (exchange: Exchange) => this.#serve(exchange), connected: () => this.#checked() };
    this.#listener ??= await network.listen(this.port, this.#settings.protocol, handlers);
    const targets = await this.#wakerTargets();
    const own = targets.find((target) => this.#isOwn(target));
    const checkedLately = clock.now() < (this.checkedAt ?? -Infinity) + this.#silenceMs;

    if (!own) {
      // A read may not show a new registration yet.
      const evicted = clock.now() >= (this.#registeredAt ?? Infinity) + FIRST_CHECK_MS;
      // The hub may have removed it after a wake that this task has not heard of. Without the table, it stays in front.
      const stored = evicted ? await store.readRoute(this.route.wakerGroupArn).catch(() => undefined) : undefined;
      if (stored && stored.attachedAt !== this.attachedAt) return this.retire();
      await this.#around.elb.turn();
      if (!this.isWanted) return;
      if (stored) void report(this.#context, this.route, "Evicted");
      await registerTarget(apis.elb, this.route.wakerGroupArn, this.#own);
      this.#registeredAt = clock.now();
    } else if (own.state === "unhealthy" && !targets.some(({ state }) => state === "healthy"))
      void report(this.#context, this.route, "Unhealthy");
    this.#registeredAt ??= clock.now();

    await this.#removeStale(targets);
    const waitMs = own?.state === "unused" ? UNCHECKED_MS : this.#silenceMs + (checkedLately ? 0 : FIRST_CHECK_MS);
    if (this.isWanted) this.#dueAt = clock.now() + waitMs;
  }

  /** Another service may come to answer at a dead task's address. ECS may not list a new task yet, but that one answers. */
  async #removeStale(targets: TargetView[]): Promise<void> {
    const { address, apis, network } = this.#context;
    const peers = this.#around.peers();
    const stale: TargetView[] = [];
    for (const target of targets) {
      const { id: host, port, state } = target;
      const suspect = host === address ? port !== this.port : peers && !peers.includes(host);
      if (!suspect || state === "draining") continue;
      if (await network.tryConnecting({ host, port, tls: undefined })) stale.push(target);
      // Another task that is on its way out may yet die before it has left.
      else this.#rechecks ||= host !== address;
    }
    if (stale.length === 0) return;
    await this.#around.elb.turn();
    await deregisterTargets(apis.elb, this.route.wakerGroupArn, stale);
  }

  async #leaveForGood(): Promise<void> {
    const { apis, clock } = this.#context;
    const successor = this.#around.successor(this);
    if (successor && successor.checkedAt === undefined) return;
    if ((await this.#wakerTargets()).some((target) => this.#isOwn(target))) {
      await this.#around.elb.turn();
      await deregisterTargets(apis.elb, this.route.wakerGroupArn, [this.#own]);
      this.#retiredAt = clock.now();
    }
    this.#dueAt = (this.#retiredAt ?? 0) + PORT_KEPT_MS;
    this.ended = clock.now() >= this.#dueAt;
    if (this.ended) this.#listener?.close();
  }
}
