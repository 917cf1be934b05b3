// The waker's network, in memory. A request and its answer are whole values here; sim/live puts both on sockets.

import type { Protocol } from "../shared/api/route.ts";
import type {
  Delivery,
  Destination,
  Exchange,
  ForwardOptions,
  Reply,
  RequestHead,
  Network as WakerNetwork,
} from "../shared/waker/exchange.ts";
import type { Cloud } from "./cloud/cloud.ts";
import { type Answer, type Headers, type HttpRequest, type HttpResponse, RESET } from "./cloud/http.ts";
import type { Region } from "./cloud/region.ts";

type Server = (request: HttpRequest) => Answer;

type Send = (to: Destination, request: HttpRequest, timeoutMs?: number) => Promise<HttpResponse | Delivery>;

function headerOf(headers: Headers): RequestHead["header"] {
  return (name) => headers[name]?.join(", ");
}

function responseOf({ status, headers, body }: Reply): HttpResponse {
  const lists = Object.entries(headers).map(([name, value]) => [name, [value]]);
  return { status, headers: Object.fromEntries(lists), body: Buffer.from(body) };
}

class MemoryExchange implements Exchange {
  readonly head: RequestHead | undefined;
  closed = false;
  /** Set once it has been answered. */
  response: HttpResponse | undefined;
  onEnd: () => void = () => {};
  readonly #request: HttpRequest;
  readonly #send: Send;
  #onClose: () => void = () => {};

  constructor(request: HttpRequest, protocol: Protocol, send: Send) {
    const { method, target, headers, body } = request;
    this.#request = request;
    this.#send = send;
    this.head =
      protocol.kind === "tcp" ? undefined : { method, target, hasBody: body.length > 0, header: headerOf(headers) };
  }

  onClose(listener: () => void): void {
    this.#onClose = listener;
  }

  /** The client has gone, or the waker has. */
  close(): void {
    this.closed = true;
    this.response?.connection?.cut();
    this.#onClose();
    this.onEnd();
  }

  async forward(to: Destination, { addHeader, timeoutMs, declines, onStream }: ForwardOptions): Promise<Delivery> {
    if (this.closed) return { kind: "done" };
    const sent = this.#request;
    const request = addHeader ? { ...sent, headers: { ...sent.headers, [addHeader[0]]: [addHeader[1]] } } : sent;
    const answer = await this.#send(to, request, timeoutMs);
    if ("kind" in answer) return answer;
    if (declines?.(answer.status, headerOf(answer.headers)))
      return { kind: "broken", error: "declined", resendable: true };
    this.#answer(answer);
    if (answer.connection && this.head) onStream?.();
    await answer.connection?.ended;
    return { kind: "done" };
  }

  reply(reply: Reply): void {
    this.#answer(this.head ? responseOf(reply) : RESET);
  }

  #answer(response: HttpResponse): void {
    if (this.closed) return void response.connection?.cut();
    this.response = response;
    this.onEnd();
  }
}

/** One task's share of the network. */
export interface TaskNetwork extends WakerNetwork {
  /** Closes its ports, and cuts whatever is open. */
  destroy(): void;
}

/** What can be reached from a spoke's VPC: that spoke's tasks, and any spoke's load balancers. */
export class Network {
  /** Connections for which this is true time out, as behind a closed security group or in a lost region. */
  blocks: (from: Region, to: Destination) => boolean = () => false;
  /** While this is true, a region's load balancers cannot reach its waker. */
  blocksLoadBalancers: (region: Region) => boolean = () => false;
  /** If this is true, the connection breaks after the application has had the request. */
  resets: (from: Region, request: HttpRequest) => boolean = () => false;
  readonly #cloud: Cloud;

  constructor(cloud: Cloud) {
    this.#cloud = cloud;
  }

  tryConnecting(region: Region, address: string, to: Destination): string | undefined {
    return this.#serverAt(region, address, to) ? undefined : `no connection to ${to.host}:${to.port}`;
  }

  forTask(region: Region, address: string): TaskNetwork {
    const { endpoints, clock } = region.place;
    const ports = new Set<string>();
    const open = new Set<MemoryExchange>();
    const send: Send = (...values) => this.#send(region, address, ...values);
    return {
      tryConnecting: async (to) => this.tryConnecting(region, address, to),
      listen: async (port, protocol, handlers) => {
        const key = `${address}:${port}`;
        const serve: Server = (request) => {
          const exchange = new MemoryExchange(request, protocol, send);
          handlers.serve(exchange);
          if (exchange.response) return exchange.response;
          open.add(exchange);
          const answered = new Promise<void>((resolve) => {
            exchange.onEnd = resolve;
          });
          clock.spawn(answered.then(() => exchange.response?.connection?.ended).then(() => open.delete(exchange)));
          return answered.then(() => exchange.response);
        };
        const connect = (): boolean => {
          handlers.connected();
          return true;
        };
        endpoints.set(key, { serve, connect, blocked: () => this.blocksLoadBalancers(region) });
        ports.add(key);
        return { close: () => void (endpoints.delete(key) && ports.delete(key)) };
      },
      destroy() {
        for (const key of ports) endpoints.delete(key);
        for (const exchange of open) exchange.close();
      },
    };
  }

  async #send(
    region: Region,
    from: string,
    to: Destination,
    request: HttpRequest,
    timeoutMs?: number,
  ): Promise<HttpResponse | Delivery> {
    const answer = this.#serverAt(region, from, to)?.(request);
    if (!answer) return { kind: "notSent", error: `no connection to ${to.host}:${to.port}` };
    const timed = answer instanceof Promise && timeoutMs !== undefined;
    const response = await (timed ? Promise.race([answer, this.#cloud.clock.sleep(timeoutMs)]) : answer);
    if (response && !this.resets(region, request)) return response;
    response?.connection?.close();
    return { kind: "broken", error: `no answer from ${to.host}:${to.port}`, resendable: true };
  }

  #serverAt(region: Region, from: string, to: Destination): Server | undefined {
    if (this.blocks(region, to)) return undefined;
    const local = region.place.endpoints.get(`${to.host}:${to.port}`);
    if (local) return local.serve;
    for (const each of to.tls?.serverName ? this.#cloud.regions.values() : []) {
      for (const listener of each.elb.listeners.values())
        if (listener.loadBalancer.dnsName.toLowerCase() === to.host && listener.protocol === "HTTPS")
          return (request) => each.alb.handle(listener, request, from);
    }
    return undefined;
  }
}
