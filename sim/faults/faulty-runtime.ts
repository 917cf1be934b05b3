import type { GetMetricDataCommandInput, GetMetricDataCommandOutput } from "@aws-sdk/client-cloudwatch";
import type { SendMessageBatchCommandInput } from "@aws-sdk/client-sqs";
import type { Handler } from "../../handlers/powertools.ts";
import type { AgentContext } from "../../shared/agent/context.ts";
import { AGENT_TIMEOUT_MS, RECONCILE_TIMEOUT_MS, SWEEP_TIMEOUT_MS } from "../../shared/api/limits.ts";
import { type Clock, MINUTE, SECOND } from "../../shared/api/time.ts";
import type { SpokeAccess } from "../../shared/store/spoke-access.ts";
import type { Acquired, Store } from "../../shared/store/store.ts";
import type { WakerStore } from "../../shared/store/waker-store.ts";
import type { SimulatedClient } from "../cloud/cloud.ts";
import type { HubParts, Runtime } from "../control-plane.ts";
import type { Origin } from "../safety/history.ts";
import { isWrite, type WriteInput } from "../safety/writes.ts";
import type { WakerParts } from "../spoke-waker.ts";
import { SKEW_MS } from "./conditions.ts";
import { type FaultContext, type Operation, Worker, WorkerDied } from "./worker.ts";

const TIMEOUTS_MS: Record<string, number> = { sweep: SWEEP_TIMEOUT_MS, agent: AGENT_TIMEOUT_MS };
const READS = /^(read|list)/;
// A sleep is judged on two readings of the metrics, a settle time apart.
const EVIDENCE_SPAN_MS = 15 * MINUTE;

type Method = (...values: unknown[]) => Promise<unknown>;
type Command = Parameters<SimulatedClient["send"]>[0];

function withMethods<Target extends object>(target: Target, wrap: (name: string, method: Method) => Method): Target {
  const wrapped: Record<string, Method> = {};
  return new Proxy(target, {
    get: (_, name: string) => {
      wrapped[name] ??= wrap(name, (...values) => (Reflect.get(target, name) as Method).apply(target, values));
      return wrapped[name];
    },
  });
}

/** Wraps one worker's clock, clients and stores in faults. It also tells the checker what the worker can have known. */
class FaultyParts {
  readonly #worker: Worker;
  readonly #context: FaultContext;
  readonly #drift: number;
  #skewMs = 0;
  #since = 0;
  #stale = false;
  readonly #measured = new Set<string>();
  /** When each lease that it took ends, in true time. */
  #leaseEnds: number[] = [];

  constructor(worker: Worker, context: FaultContext) {
    this.#worker = worker;
    this.#context = context;
    this.#drift = context.rng.within([-1, 1]);
  }

  beginInvocation(): void {
    const { clock, conditions } = this.#context;
    const most = this.#worker.role === "waker" ? SKEW_MS.waker : SKEW_MS.hub;
    this.#skewMs = conditions.inForce("skewedClocks") ? Math.round(this.#drift * most) : 0;
    this.#since = clock.now();
    this.#stale = false;
    this.#measured.clear();
    this.#leaseEnds = [];
  }

  hub(parts: HubParts): HubParts {
    const known = new Map<string, SpokeAccess>();
    return {
      ...parts,
      clock: this.#clock(),
      store: this.#store(parts.store),
      eventBridge: this.#client(parts.eventBridge, "eventBridge", undefined),
      sqs: this.#client(parts.sqs, "sqs", undefined),
      access: (spoke) => {
        const access = known.get(spoke.name) ?? this.#access(parts.access(spoke), spoke.name);
        known.set(spoke.name, access);
        return access;
      },
    };
  }

  inSpoke<Parts extends AgentContext | WakerParts>(parts: Parts, spoke: string): Parts {
    const timed = "clock" in parts && { clock: this.#clock(parts.clock) };
    return { ...parts, ...timed, apis: this.#clients(parts.apis, spoke), store: this.#wakerStore(parts.store, spoke) };
  }

  #clock(clock: Clock = this.#context.clock): Clock {
    return { now: () => clock.now() + this.#skewMs, sleep: (ms) => clock.sleep(ms) };
  }

  #access({ wakerStore, ...apis }: SpokeAccess, spoke: string): SpokeAccess {
    return { ...this.#clients(apis, spoke), wakerStore: this.#wakerStore(wakerStore, spoke) };
  }

  #clients<Apis extends object>(apis: Apis, spoke: string): Apis {
    return Object.fromEntries(
      Object.entries(apis).map(([api, client]) => [api, this.#client(client, api, spoke)]),
    ) as Apis;
  }

  #client<Client>(given: Client, api: string, spoke: string | undefined): Client {
    const client: SimulatedClient = {
      send: (command) =>
        (given as SimulatedClient).send(command).catch((error: unknown) => {
          this.#context.checker.defects.met(error);
          throw error;
        }),
    };
    const send = (command: Command): Promise<unknown> => {
      const name = command.constructor.name.slice(0, -"Command".length);
      if (name === "PutEvents" || spoke === undefined) return this.#message(client, command, name, spoke);
      const operation = { name, to: "aws", api, writes: isWrite({ operation: name }), spoke } as const;
      if (operation.writes) return this.#write(client, command, { ...operation, input: command.input });
      return this.#worker.call(operation, () => this.#read(client, command, operation));
    };
    return { send } as Client;
  }

  #message(client: SimulatedClient, command: Command, name: string, spoke: string | undefined): Promise<unknown> {
    const { conditions } = this.#context;
    return this.#worker.call(
      { name, to: "queue", writes: true, spoke },
      async () => {
        const { Entries } = command.input as SendMessageBatchCommandInput;
        const lost = Entries?.[0]?.DelaySeconds && conditions.strikes("lostTimers");
        return lost ? { Failed: [] } : client.send(command);
      },
      () => this.#cutShort(),
    );
  }

  async #read(client: SimulatedClient, command: Command, operation: Operation & { spoke: string }): Promise<unknown> {
    const { clock, conditions, distortions } = this.#context;
    const { name, spoke } = operation;
    if (name === "GetMetricData") {
      const reply = distortions.metrics(spoke, (await client.send(command)) as GetMetricDataCommandOutput);
      const complete = reply.MetricDataResults?.every(({ StatusCode }) => StatusCode === "Complete");
      // A read that is first of all about CPU says nothing of the last minutes' traffic.
      const [first] = (command.input as GetMetricDataCommandInput).MetricDataQueries ?? [];
      if (complete && first?.MetricStat?.Metric?.MetricName !== "CPUUtilization") this.#measured.add(spoke);
      return reply;
    }
    // A waker's task runs for long, and it reads the service afresh before each self-wake.
    if (this.#worker.role === "waker" && name === "DescribeServices")
      [this.#since, this.#stale] = [clock.now() - 3 * SECOND, false];
    if (name === "Invoke" || !conditions.inForce("staleReads", spoke)) return client.send(command);
    const { reply, at } = await distortions.described(spoke, name, command.input as object, () => client.send(command));
    if (at < clock.now()) {
      this.#stale = true;
      this.#worker.struck(operation, "misled");
    }
    this.#since = Math.min(this.#since, at - 1);
    return reply;
  }

  /** What the worker knows now, for a write that may land later. */
  #originOf(spoke: string): (abandoned: boolean) => Origin {
    const { clock, commits, distortions } = this.#context;
    const [since, leaseEnds, measured] = [this.#since, this.#leaseEnds, this.#measured.has(spoke)];
    const metricLagMs = distortions.metricLagMs(spoke, since - EVIDENCE_SPAN_MS);
    return (abandoned) => {
      const late = abandoned || commits.emptiedAt >= since || leaseEnds.some((end) => clock.now() >= end);
      return { since, late, measured, metricLagMs };
    };
  }

  #write(client: SimulatedClient, command: Command, operation: Operation & { spoke: string }): Promise<unknown> {
    const { clock, checker } = this.#context;
    const input = command.input as WriteInput;
    const { name, spoke } = operation;
    const leaseEnds = this.#leaseEnds;
    const leaseless = input.desiredCount === 0 && leaseEnds.every((end) => clock.now() >= end);
    checker.about(`${name} in ${spoke}`)(!leaseless, 6, "set out to stop a service after its lease had ended");
    const stale = this.#stale;
    const originOf = this.#originOf(spoke);
    const land = (abandoned: boolean): Promise<unknown> => {
      const origin = originOf(abandoned);
      checker.origins.set(input, origin);
      return client.send(command).catch((error: unknown) => {
        if (origin.late || stale) checker.defects.explained(error);
        throw error;
      });
    };
    const ofWaker = this.#worker.role === "waker" && name.endsWith("egisterTargets");
    return this.#worker.call(operation, land, () => ofWaker || checker.unanswered(spoke));
  }

  /** A pass that ends before it has stored how its writes went leaves them pending, answered or not. */
  #cutShort(): void {
    if (this.#leaseEnds.length > 0) this.#context.checker.unanswered();
  }

  #store(store: Store): Store {
    return withMethods(store, (name, method) => {
      if (name === "readAudit") return method;
      const operation = { name, to: "table", writes: !READS.test(name), spoke: undefined } as const;
      return async (...values) => {
        const land = async (): Promise<unknown> => {
          const landed = await method(...values);
          this.#context.commits.saw(name, values, landed);
          return landed;
        };
        const result = await this.#worker.call(operation, land, () => this.#cutShort());
        if (name === "acquire" && result) this.#leaseEnds.push((result as Acquired).lease.expiresAt - this.#skewMs);
        return result;
      };
    });
  }

  #wakerStore(store: WakerStore, spoke: string): WakerStore {
    return withMethods(store, (name, method) => {
      const operation = { name, to: "wakerTable", writes: !READS.test(name), spoke } as const;
      return (...values) => {
        const originOf = this.#originOf(spoke);
        return this.#worker.call({ ...operation, input: values[0] }, (abandoned) => {
          if (name === "putRoute") this.#context.checker.origins.set(values[0] as object, originOf(abandoned));
          return method(...values);
        });
      };
    });
  }
}

/** Runs the code in a worker, and in a new one, with nothing in memory, whenever that has died. */
function environment<Event, Result>(
  context: FaultContext,
  role: string,
  load: (parts: FaultyParts) => Handler<Event, Result>,
): Handler<Event, Result> {
  const start = (): { worker: Worker; parts: FaultyParts; handler: Handler<Event, Result> } => {
    const worker = new Worker(role, context);
    const parts = new FaultyParts(worker, context);
    return { worker, parts, handler: load(parts) };
  };
  let current = start();
  return async (event, invocation) => {
    if (role !== "agent" && context.conditions.inForce("hubDown")) throw new WorkerDied("The hub is down.");
    if (current.worker.retired) current = start();
    const { worker, parts, handler } = current;
    parts.beginInvocation();
    return worker.invoke(() => handler(event, invocation), TIMEOUTS_MS[role] ?? RECONCILE_TIMEOUT_MS);
  };
}

export function faultyRuntime(context: FaultContext): Runtime {
  return {
    hub: (name, real, load) => environment(context, name, (parts) => load(parts.hub(real))),
    agent: (spoke, real, load) => environment(context, "agent", (parts) => load(parts.inSpoke(real, spoke))),
    waker(real, crash) {
      const worker = new Worker("waker", context, () => {
        crash();
        context.wakerTaskEnded(real.spoke);
      });
      const parts = new FaultyParts(worker, context);
      // Its clock is monotonic, so it is as far out as it was at the start.
      parts.beginInvocation();
      return parts.inSpoke(real, real.spoke);
    },
  };
}
