// One task of the real waker on real sockets, with no hub. Stand-ins answer its few calls to AWS.

import type { Route } from "../../shared/api/route.ts";
import { type Clock, MINUTE, SECOND } from "../../shared/api/time.ts";
import type { WakerApis } from "../../shared/aws/apis.ts";
import { MemoryWakerStore } from "../../shared/store/memory-waker-store.ts";
import type { WakerContext } from "../../shared/waker/context.ts";
import { type SocketListener, selfSignedCertificate, socketNetwork } from "../../shared/waker/proxy/index.ts";
import { Waker } from "../../shared/waker/waker.ts";

export const LOOPBACK = "127.0.0.1";
const TASK_PORT = 8080;

export interface LoneWakerSettings {
  /** By service. */
  routes: Record<string, Partial<Route>>;
  /** The loopback ports of a service's healthy tasks. */
  tasks(service: string): number[];
  limits: WakerContext["limits"];
  clock: Clock;
  ca?: string;
  onReport?(cause: string): void;
}

export interface LoneWaker {
  waker: Waker;
  /** By service. */
  ports: Record<string, number>;
  destroy(): void;
}

function routeFor(service: string, given: Partial<Route>): Route {
  const protocol = { kind: "http1", tls: false, proxyProtocol: false, healthCheck: "HTTP" } as const;
  return {
    ...{ claim: `shop/${service}`, cluster: "apps", service, wakerGroupArn: service, appGroupArn: service },
    settings: { protocol, healthyStatus: 200, checkIntervalMs: 30 * SECOND },
    ...{ attachedAt: 1, sleepStartedAt: 1, tls: false, holdMs: 5 * MINUTE, idleTimeoutMs: 10 * MINUTE, wakeMs: MINUTE },
    ...{ spill: [], surgePerMinute: Number.MAX_SAFE_INTEGER, probes: [], ...given },
  };
}

interface Input {
  TargetGroupArn?: string;
  Targets?: { Port: number }[];
  Entries?: { Detail: string }[];
}

function client(answer: (input: Input) => object): { send(command: { input: Input }): Promise<object> } {
  return { send: async ({ input }) => answer(input) };
}

/** Resolves once the waker has registered for every route. */
export async function startLoneWaker(settings: LoneWakerSettings): Promise<LoneWaker> {
  const { routes, tasks, limits, clock, ca, onReport } = settings;
  const store = new MemoryWakerStore();
  for (const [service, route] of Object.entries(routes)) await store.putRoute(routeFor(service, route));
  const listeners = new Map<number, SocketListener>();
  const ports: LoneWaker["ports"] = {};
  let allRegistered = (): void => {};

  const elb = client(({ TargetGroupArn: service = "", Targets: [registered] = [] }) => {
    if (registered) ports[service] = listeners.get(registered.Port)?.port ?? 0;
    if (Object.keys(ports).length === Object.keys(routes).length) allRegistered();
    // A free port may be one of those that mark a target as the waker, so the port stands in the address.
    const targets = tasks(service).map((port) => ({ Id: String(port), Port: TASK_PORT }));
    return { TargetHealthDescriptions: targets.map((Target) => ({ Target, TargetHealth: { State: "healthy" } })) };
  });
  const eventBridge = client(({ Entries = [] }) => {
    for (const { Detail } of Entries) onReport?.(JSON.parse(Detail).cause);
    return {};
  });
  const empty = client(() => ({}));
  const sockets = socketNetwork({
    ...{ host: LOOPBACK, ca, certificate: selfSignedCertificate },
    resolve: (to) => (to.host === LOOPBACK ? to : { host: LOOPBACK, port: Number(to.host), tls: to.tls }),
  });
  const waker = new Waker({
    ...{ spoke: "sleepy", address: LOOPBACK, limits, store, clock },
    apis: { elb, eventBridge, ecs: empty, appScaling: empty, ec2: empty, ssm: empty } as unknown as WakerApis,
    nextPoll: () => clock.sleep(SECOND),
    network: {
      tryConnecting: sockets.tryConnecting,
      async listen(port, protocol, handlers) {
        const listener = await sockets.listen(0, protocol, handlers);
        listeners.set(port, listener);
        return listener;
      },
    },
    telemetry: { info: () => {}, warn: () => {}, count: () => {} },
  });
  await new Promise<void>((resolve, reject) => {
    allRegistered = resolve;
    waker.run().catch(reject);
  });
  const destroy = (): void => {
    for (const listener of listeners.values()) listener.destroy();
  };
  return { waker, ports, destroy };
}
