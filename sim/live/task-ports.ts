// The services' simulated tasks on loopback ports. Each has its own, so that its end cuts its connections and no others.

import { connect, type Socket } from "node:net";
import { connect as tlsConnect } from "node:tls";
import { ignore } from "../../shared/waker/proxy/sockets.ts";
import { tunnel } from "../../shared/waker/proxy/tunnel.ts";
import { gatewayResponse } from "../cloud/http.ts";
import type { Region } from "../cloud/region.ts";
import type { Task } from "../cloud/task.ts";
import { answerWith, byName, type Caller, httpServer, without } from "./caller.ts";
import type { Pace } from "./pace.ts";
import { openPort, type Port } from "./port.ts";

// The built-in application takes a body whole.
const MAX_BODY_BYTES = 64 * 1024 * 1024;

/** A server on this machine that answers for every task. */
export interface LocalServer {
  host: string;
  port: number;
  tls: boolean;
  /** Is called when a connection to it cannot be made. */
  onFailure?(error: Error): void;
}

export function taskOf({ services }: Region, fits: (task: Task) => boolean): Task | undefined {
  for (const { tasks } of services.values()) for (const task of tasks) if (fits(task)) return task;
  return undefined;
}

async function serveBuiltIn({ target: registered }: Task, caller: Caller): Promise<void> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of caller.body?.stream.iterator({ destroyOnReturn: false }) ?? []) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (size > MAX_BODY_BYTES) return answerWith(caller, gatewayResponse(413));
  const { method, target } = caller;
  const headers = byName(without(caller.headers, ["upgrade"]));
  const response = await registered.serve?.({ method, target, headers, body: Buffer.concat(chunks) });
  if (response) answerWith(caller, response);
  else caller.reset();
}

function relay({ settings }: Task, { host, port, tls, onFailure = ignore }: LocalServer, socket: Socket): void {
  const version = settings.targetGroups?.[0]?.settings.ProtocolVersion;
  const ALPNProtocols = version ? [version === "HTTP1" ? "http/1.1" : "h2"] : undefined;
  // A load balancer checks no target's certificate.
  const server = tls ? tlsConnect({ host, port, ALPNProtocols, rejectUnauthorized: false }) : connect({ host, port });
  server.once("error", onFailure).once(tls ? "secureConnect" : "connect", () => server.off("error", onFailure));
  void tunnel(socket, server.setNoDelay().on("error", ignore));
}

export class TaskPorts {
  readonly #pace: Pace;
  readonly #app: LocalServer | undefined;
  readonly #ports = new Map<Task, Promise<Port>>();

  constructor(pace: Pace, app: LocalServer | undefined) {
    this.#pace = pace;
    this.#app = app;
  }

  /** Opens the port when it is first needed. */
  async portOf(task: Task): Promise<number> {
    const opening = this.#ports.get(task) ?? this.#open(task);
    this.#ports.set(task, opening);
    return (await opening).port;
  }

  async close(): Promise<void> {
    for (const port of await Promise.all(this.#ports.values())) port.destroy();
  }

  #open(task: Task): Promise<Port> {
    const app = this.#app;
    const opening = openPort(
      app
        ? (socket) => relay(task, app, socket)
        : httpServer((caller) => void serveBuiltIn(task, caller).catch(caller.reset), 0),
    );
    void Promise.all([opening, task.connect().ended]).then(
      ([port]) => {
        this.#pace.afterRealDrain(() => {
          this.#ports.delete(task);
          port.destroy();
        });
      },
      () => this.#ports.delete(task),
    );
    return opening;
  }
}
