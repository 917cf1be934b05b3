// What becomes of a request: it is spilled to a warm spoke, or held until a task is healthy, or refused.

import type { DemandCause } from "../api/events.ts";
import { localName } from "../api/names.ts";
import type { Route } from "../api/route.ts";
import { HOUR, SECOND } from "../api/time.ts";
import type { Address } from "../aws/task-addresses.ts";
import { START_DEADLINE_MS } from "../cycle/timing.ts";
import type { WakerContext } from "./context.ts";
import { type Deadline, deadlineOf, isIdempotent } from "./deadline.ts";
import { Demand, report } from "./demand.ts";
import type { Delivery, Destination, Exchange, ForwardOptions, Reply, RequestHead } from "./exchange.ts";
import { Hold } from "./hold.ts";
import type { Limits } from "./limits.ts";
import type { Pacer } from "./pacer.ts";
import { ANSWER_LOST, answerWithoutWaking, comeBackLater, isProbe, PROBE_ANSWER } from "./replies.ts";
import { mayRetry, SPILLED_HEADER, Spiller } from "./spill.ts";
import { Targets } from "./targets.ts";

const TARGETS_TRIED = 2;
// A flood of bots must not use up the look-ups that a wake needs.
const NO_TASKS_BELIEVED_MS = 8 * SECOND;

/** What all of a task's target groups share. */
export interface Shared {
  limits: Limits;
  elb: Pacer;
  ecs: Pacer;
}

/** Serves the requests that come through one target group. */
export class Requests {
  readonly #context: WakerContext;
  readonly #route: () => Route;
  readonly #limits: Limits;
  readonly #service: string;
  readonly #demand: Demand;
  readonly #targets: Targets;
  readonly #hold: Hold;
  readonly #spiller: Spiller;
  #turn = 0;
  #unservedSince: number | undefined;
  #noTasksUntil = 0;
  #streamReportedAt = Number.NEGATIVE_INFINITY;

  constructor(context: WakerContext, { limits, elb, ecs }: Shared, route: () => Route) {
    this.#context = context;
    this.#route = route;
    this.#limits = limits;
    this.#service = localName(route());
    this.#demand = new Demand(context, ecs, route);
    this.#targets = new Targets(context, elb, route);
    this.#hold = new Hold(context.clock, limits, this.#service, this.#targets);
    this.#spiller = new Spiller(context, () => this.#demand.raise("SpillFailed"));
  }

  /** False once it has long been able neither to wake the service nor to spill. DNS can then fail over. */
  get isServing(): boolean {
    // A wake that waits for a database is on course.
    if (this.#context.clock.now() < (this.#route().selfWakeNotBefore ?? 0)) this.#unservedSince = undefined;
    const overdue = this.#context.clock.now() >= (this.#unservedSince ?? Infinity) + START_DEADLINE_MS;
    if (overdue && this.#targets.known()?.length) this.#unservedSince = undefined;
    return !overdue || this.#unservedSince === undefined;
  }

  refuseHeld(): void {
    this.#hold.refuseAll();
  }

  async serve(exchange: Exchange): Promise<void> {
    const { clock, telemetry } = this.#context;
    const { head } = exchange;
    const route = this.#route();
    if (head && isProbe(head, route.probes)) return exchange.reply(PROBE_ANSWER);
    const asleep = head && answerWithoutWaking(head, route);
    if (asleep) return this.#serveWithoutWaking(exchange, { ...asleep, pacedFor: this.#service });

    const arrivedAt = clock.now();
    const admitted = this.#limits.admit(this.#service);
    const delivery = admitted ? await this.#deliver(exchange, deadlineOf(route, head, arrivedAt)) : undefined;
    if (admitted) this.#limits.end(this.#service);
    else this.#demand.raise("Request", head);

    if (delivery?.kind === "done") this.#unservedSince = undefined;
    if (delivery?.kind === "done" || exchange.closed) return;
    if (delivery && !isIdempotent(head)) return exchange.reply(ANSWER_LOST);
    this.#unservedSince ??= arrivedAt;
    telemetry.count("RequestsRefused");
    const waitedMs = clock.now() - arrivedAt;
    const refusal = comeBackLater(head, route.wakeMs - waitedMs, this.#route());
    // One that has been held is no part of a flood, and may have no time to spare.
    if (waitedMs < SECOND) refusal.pacedFor = this.#service;
    exchange.reply(refusal);
  }

  /** It is neither held nor spilled, and its refusal is no sign that the service is failing. */
  async #serveWithoutWaking(exchange: Exchange, asleep: Reply): Promise<void> {
    const { clock } = this.#context;
    const deadline = deadlineOf(this.#route(), exchange.head, clock.now());
    if (clock.now() < this.#noTasksUntil || !this.#limits.admit(this.#service)) return exchange.reply(asleep);
    const tasks = this.#targets.known() ?? (await this.#targets.soon());
    if (tasks.length === 0) this.#noTasksUntil = clock.now() + NO_TASKS_BELIEVED_MS;
    const delivery = await this.#sendToTask(exchange, deadline, tasks);
    this.#limits.end(this.#service);
    if (delivery?.kind === "done" || exchange.closed) return;
    exchange.reply(delivery && !isIdempotent(exchange.head) ? ANSWER_LOST : asleep);
  }

  /** Undefined when the request reached no application, or may safely be sent again. */
  #deliver(exchange: Exchange, deadline: Deadline): Promise<Delivery | undefined> {
    const route = this.#route();
    const { head } = exchange;
    const spills = head && route.spill.length > 0 && !head.header(SPILLED_HEADER);
    return spills ? this.#spill(exchange, head, deadline) : this.#holdAndSend(exchange, deadline, "Request");
  }

  async #spill(exchange: Exchange, head: RequestHead, deadline: Deadline): Promise<Delivery | undefined> {
    const route = this.#route();
    if (this.#spiller.isSurge(route)) {
      this.#demand.raise(route.surgePerMinute === 0 ? "Request" : "Surge", head);
      const tasks = this.#targets.known();
      const local = tasks?.length ? await this.#sendToTask(exchange, deadline, tasks) : undefined;
      if (local) return local;
    }
    const spilled = await this.#spiller.send(route, head, (to, options) =>
      this.#forward(exchange, deadline, to, options),
    );
    return spilled ?? this.#holdAndSend(exchange, deadline, "SpillFailed");
  }

  async #holdAndSend(exchange: Exchange, deadline: Deadline, cause: DemandCause): Promise<Delivery | undefined> {
    // Before any limit applies, so that a refused request still wakes the service.
    this.#demand.raise(cause, exchange.head);
    do {
      const tasks = this.#targets.known() ?? (await this.#targets.soon());
      const delivery = await this.#sendToTask(exchange, deadline, tasks);
      if (delivery) return delivery;
    } while (await this.#hold.wait(exchange, deadline.holdUntil));
    return undefined;
  }

  /** Straight to a task: through the load balancer, the request would meet the waker again. */
  async #sendToTask(exchange: Exchange, deadline: Deadline, tasks: Address[]): Promise<Delivery | undefined> {
    const tls = this.#route().tls ? { serverName: undefined } : undefined;
    const first = this.#turn++;
    for (let attempt = 0, current = tasks; attempt < Math.min(TARGETS_TRIED, current.length); attempt++) {
      const { host, port } = current[(first + attempt) % current.length] as Address;
      const delivery = await this.#forward(exchange, deadline, { host, port, tls }, {});
      if (!mayRetry(delivery, exchange.head)) return delivery;
      // That attempt may have taken long enough for a task to start draining.
      current = this.#targets.known() ?? (await this.#targets.soon());
    }
    return undefined;
  }

  #forward(exchange: Exchange, deadline: Deadline, to: Destination, options: ForwardOptions): Promise<Delivery> {
    const { addHeader, declines } = options;
    const now = this.#context.clock.now();
    if (now >= deadline.sendBy) return Promise.resolve({ kind: "notSent", error: "no time is left for an answer" });
    const timeoutMs = deadline.answerBy && deadline.answerBy - now;
    return exchange.forward(to, { addHeader, declines, timeoutMs, onStream: this.#streamBegan });
  }

  /** The hub then knows that a sleep could cut a connection to this service. */
  readonly #streamBegan = (): void => {
    const now = this.#context.clock.now();
    if (now < this.#streamReportedAt + HOUR) return;
    this.#streamReportedAt = now;
    void report(this.#context, this.#route(), "Stream");
  };
}
