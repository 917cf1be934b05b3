// The simulated network on loopback sockets. Health checks stay in memory, so time can pass without any I/O.

import type { Delivery, Destination, Exchange, Handlers } from "../../shared/waker/exchange.ts";
import { type SocketListener, selfSignedCertificate, socketNetwork } from "../../shared/waker/proxy/index.ts";
import type { Cloud } from "../cloud/cloud.ts";
import type { Target } from "../cloud/elb.ts";
import type { Region } from "../cloud/region.ts";
import type { WorkQueue } from "../cloud/work-queue.ts";
import { Network, type TaskNetwork } from "../network.ts";
import type { Workload } from "../workload.ts";
import { listen } from "./listener.ts";
import { Pace } from "./pace.ts";
import { LOOPBACK, type Port } from "./port.ts";
import { openQueuePort } from "./queue-port.ts";
import { type LocalServer, TaskPorts, taskOf } from "./task-ports.ts";

/** A request or a TCP connection in one of the waker's tasks. */
export interface InWaker {
  address: string;
  exchange: Exchange;
  held: boolean;
}

interface WakerPort {
  open(): Promise<SocketListener>;
  /** Unset until the first request. */
  opened?: Promise<SocketListener>;
}

export class LiveNetwork extends Network {
  readonly inWaker = new Set<InWaker>();
  readonly #pace: Pace;
  readonly #tasks: TaskPorts;
  readonly #loadBalancers = new Map<Workload, Promise<Port>>();
  readonly #queues = new Map<WorkQueue, Promise<Port>>();
  /** By `address:port`. */
  readonly #wakerPorts = new Map<string, WakerPort>();
  readonly #wakerListeners = new Set<SocketListener>();

  constructor(cloud: Cloud, speed: number, app: LocalServer | undefined) {
    super(cloud);
    this.#pace = new Pace(cloud, speed);
    this.#tasks = new TaskPorts(this.#pace, app);
  }

  /** The port of a workload's load balancer. It is opened if it is new. */
  async listen(workload: Workload): Promise<number> {
    const opening = this.#loadBalancers.get(workload) ?? listen(workload, this, this.#pace);
    this.#loadBalancers.set(workload, opening);
    return (await opening).port;
  }

  /** The same for a queue. */
  async listenForMessages(queue: WorkQueue): Promise<number> {
    const opening = this.#queues.get(queue) ?? openQueuePort(queue);
    this.#queues.set(queue, opening);
    return (await opening).port;
  }

  async portOf({ region }: Workload, target: Target): Promise<number | undefined> {
    const task = taskOf(region, (each) => each.target === target);
    if (task) return this.#tasks.portOf(task);
    const wakerPort = this.#wakerPorts.get(`${target.id}:${target.port}`);
    if (!wakerPort || this.blocksLoadBalancers(region)) return undefined;
    wakerPort.opened ??= wakerPort.open();
    return (await wakerPort.opened).port;
  }

  override forTask(region: Region, address: string): TaskNetwork {
    const memory = super.forTask(region, address);
    const sockets = socketNetwork({ host: LOOPBACK, certificate: selfSignedCertificate });
    const own = new Map<string, WakerPort>();
    const end = (key: string, how: "close" | "destroy"): void => {
      const { opened } = own.get(key) ?? {};
      if (how === "destroy" || !opened) own.delete(key);
      this.#wakerPorts.delete(key);
      void opened?.then((listener) =>
        this.#pace.afterRealDrain(() => {
          listener[how]();
          if (how === "destroy") this.#wakerListeners.delete(listener);
        }),
      );
    };
    return {
      tryConnecting: memory.tryConnecting,
      listen: async (port, protocol, handlers) => {
        const key = `${address}:${port}`;
        const inMemory = await memory.listen(port, protocol, handlers);
        const serve: Handlers["serve"] = (exchange) => handlers.serve(this.#routed(region, address, exchange));
        const open = async (): Promise<SocketListener> => {
          const listener = await sockets.listen(0, protocol, { ...handlers, serve });
          this.#wakerListeners.add(listener);
          return listener;
        };
        const wakerPort = { open };
        for (const ports of [own, this.#wakerPorts]) ports.set(key, wakerPort);
        return {
          close() {
            inMemory.close();
            end(key, "close");
          },
        };
      },
      destroy() {
        memory.destroy();
        for (const key of own.keys()) end(key, "destroy");
      },
    };
  }

  async close(): Promise<void> {
    for (const port of await Promise.all([...this.#loadBalancers.values(), ...this.#queues.values()])) port.destroy();
    for (const listener of this.#wakerListeners) listener.destroy();
    await this.#tasks.close();
  }

  /** Gives the waker an exchange that takes simulated addresses. */
  #routed(region: Region, address: string, exchange: Exchange): Exchange {
    const entry: InWaker = { address, exchange, held: true };
    let onClose = (): void => {};
    this.inWaker.add(entry);
    exchange.onClose(() => {
      this.inWaker.delete(entry);
      onClose();
    });
    return {
      head: exchange.head,
      get closed() {
        return exchange.closed;
      },
      onClose(listener) {
        onClose = listener;
      },
      forward: async (to, options) => {
        entry.held = false;
        const port = await this.#portAt(region, to).catch(() => undefined);
        const delivery: Delivery = port
          ? await exchange.forward({ host: LOOPBACK, port, tls: undefined }, options)
          : { kind: "notSent", error: `no connection to ${to.host}:${to.port}` };
        entry.held = true;
        if (delivery.kind === "done") this.inWaker.delete(entry);
        return delivery;
      },
      reply: (reply) => {
        this.inWaker.delete(entry);
        exchange.reply(reply);
      },
    };
  }

  async #portAt(region: Region, to: Destination): Promise<number | undefined> {
    if (this.blocks(region, to)) return undefined;
    const task = taskOf(region, ({ address, target }) => address === to.host && target.port === to.port);
    if (task) return this.#tasks.portOf(task);
    for (const [{ listener }, opening] of this.#loadBalancers)
      if (listener.loadBalancer.dnsName.toLowerCase() === to.host) return (await opening).port;
    return undefined;
  }
}
