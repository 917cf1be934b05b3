// A simulated load balancer on a real port. `Alb` chooses each target, and the bytes stream to it.

import { Agent } from "node:http";
import type { Socket } from "node:net";
import { headerOf } from "../../shared/waker/proxy/headers.ts";
import { reset } from "../../shared/waker/proxy/sockets.ts";
import { COPIES_HEADER } from "../cloud/alb.ts";
import { SECOND } from "../cloud/clock.ts";
import type { Target } from "../cloud/elb.ts";
import { gatewayResponse, type HttpRequest } from "../cloud/http.ts";
import type { Workload } from "../workload.ts";
import { answerWith, byName, type Caller, httpServer, type Pairs, without } from "./caller.ts";
import { Flow } from "./flow.ts";
import { forwardHttp1, forwardHttp2, forwardTcp } from "./forward.ts";
import type { Pace } from "./pace.ts";
import { LOOPBACK, openPort, type Port } from "./port.ts";

const NO_BODY = Buffer.alloc(0);
const TCP_CONNECTION: HttpRequest = { method: "", target: "", headers: {}, body: NO_BODY };
const INCOMPATIBLE_PROTOCOL = 464;
// Shorter than any server's keep-alive, so that a development server's causes no 502.
const TARGET_KEEP_ALIVE_MS = 900;
// The load balancer answers Expect itself.
const NOT_PASSED_ON = [COPIES_HEADER, "expect", "x-forwarded-for", "x-forwarded-proto", "x-forwarded-port"];

export interface Targets {
  /** Undefined if nothing listens at the target's address. */
  portOf(workload: Workload, target: Target): Promise<number | undefined>;
}

/** The port is the one that the client asked for. So it survives a spill, as it does where all listen on 443. */
function forwardedHeaders({ headers }: Caller): Pairs {
  const raw = headers.flat();
  const earlier = headerOf(raw, "x-forwarded-for");
  return [
    ...without(headers, NOT_PASSED_ON),
    ["x-forwarded-for", earlier ? `${earlier}, ${LOOPBACK}` : LOOPBACK],
    ["x-forwarded-proto", "http"],
    ["x-forwarded-port", /:(\d+)$/.exec(headerOf(raw, "host") ?? "")?.[1] ?? "80"],
  ];
}

function fits({ version, method, headers }: Caller, protocolVersion: string | undefined): boolean {
  if (protocolVersion === "HTTP2") return version === 2;
  if (protocolVersion === "GRPC") return version === 2 && method === "POST";
  return version === 1 || !/^application\/grpc($|\+)/.test(headerOf(headers.flat(), "content-type") ?? "");
}

/** Puts a workload's simulated load balancer on a free loopback port. */
export async function listen(workload: Workload, targets: Targets, pace: Pace): Promise<Port> {
  const { region, listener } = workload;
  const agent = new Agent({ keepAlive: true, timeout: TARGET_KEEP_ALIVE_MS });

  const connect = (target: Target, flow: Flow, forward: (port: number) => void): void => {
    targets
      .portOf(workload, target)
      .then((port) => flow.ended || (port === undefined ? flow.fail() : forward(port)))
      .catch(() => flow.fail());
  };

  const serveTcp = (socket: Socket): void => {
    const routed = region.alb.route(listener, TCP_CONNECTION, LOOPBACK);
    if ("answer" in routed) return void reset(socket);
    const flow = new Flow(workload, routed, pace, () => reset(socket));
    socket.on("close", () => flow.isStream || flow.end());
    connect(routed.target, flow, (port) => forwardTcp(socket, port, flow));
  };

  const serveHttp = (received: Caller): void => {
    const caller = { ...received, headers: forwardedHeaders(received) };
    const head = { method: caller.method, target: caller.target, headers: byName(caller.headers), body: NO_BODY };
    const routed = region.alb.route(listener, head, LOOPBACK);
    if ("answer" in routed) return void answerWith(caller, routed.answer);
    const { ProtocolVersion = "HTTP1" } = routed.group.settings;
    if (!fits(caller, ProtocolVersion)) return void answerWith(caller, gatewayResponse(INCOMPATIBLE_PROTOCOL));
    const flow = new Flow(workload, routed, pace, (status) => {
      if (caller.answer.headersSent || flow.isStream) return caller.reset();
      region.alb.onNoAnswer(head, routed.target);
      answerWith(caller, gatewayResponse(status));
    });
    // A tunnel ends its flow itself, once the target has had the client's last bytes.
    caller.answer.on("close", () => (caller.upgrade && flow.isStream) || flow.end());
    connect(routed.target, flow, (port) =>
      ProtocolVersion === "HTTP1" ? forwardHttp1(caller, port, flow, agent) : forwardHttp2(caller, port, flow),
    );
  };

  const keepAliveMs = listener.loadBalancer.idleTimeoutSeconds * SECOND;
  const { port, destroy } = await openPort(listener.protocol === "TCP" ? serveTcp : httpServer(serveHttp, keepAliveMs));
  return {
    port,
    destroy() {
      destroy();
      agent.destroy();
    },
  };
}
