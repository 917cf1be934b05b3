import type { Socket } from "node:net";
import type { Protocol } from "../../api/route.ts";
import { SECOND } from "../../api/time.ts";
import type { Handlers } from "../exchange.ts";
import type { Connector } from "./connector.ts";
import type { Http1Server } from "./http1-server.ts";
import { readUntil } from "./sockets.ts";
import { TcpExchange } from "./tcp-exchange.ts";

/** A health check has hung up by then. A client that is still silent waits for the server to speak first. */
const SILENCE_MS = SECOND;
const PROXY_SIGNATURE = Buffer.from("\r\n\r\n\0\r\nQUIT\n", "latin1");
const PROXY_FIXED_BYTES = 16;
const MAX_CHECK_BYTES = 4096;
const CHECK_AGENT = /\r\nuser-agent: *ELB-HealthChecker\/2\.0\r\n/i;

/** What follows the PROXY protocol v2 header; nothing while that is incomplete. */
function afterProxyHeader(bytes: Buffer): Buffer {
  const start = bytes.subarray(0, PROXY_SIGNATURE.length);
  if (!start.equals(PROXY_SIGNATURE.subarray(0, start.length))) return bytes;
  const length = bytes.length < PROXY_FIXED_BYTES ? 0 : bytes.readUInt16BE(PROXY_FIXED_BYTES - 2);
  return bytes.subarray(PROXY_FIXED_BYTES + length);
}

function isHttpCheck(payload: Buffer): "yes" | "no" | "undecided" {
  const text = payload.toString("latin1", 0, MAX_CHECK_BYTES);
  if (!"GET ".startsWith(text.slice(0, 4))) return "no";
  const end = text.indexOf("\r\n\r\n");
  if (end < 0) return text.length < MAX_CHECK_BYTES ? "undecided" : "no";
  return CHECK_AGENT.test(text.slice(0, end + 2)) ? "yes" : "no";
}

export interface TcpServerParts {
  protocol: Protocol;
  handlers: Handlers;
  connector: Connector;
  http1: Http1Server;
}

/** Tells a health check from a client by what a connection first sends. */
export function acceptTcp(socket: Socket, { protocol, handlers, connector, http1 }: TcpServerParts): void {
  const payloadOf = (bytes: Buffer): Buffer => (protocol.proxyProtocol ? afterProxyHeader(bytes) : bytes);
  const checksByHttp = protocol.healthCheck === "HTTP";
  const enough = (bytes: Buffer): boolean =>
    checksByHttp ? isHttpCheck(payloadOf(bytes)) !== "undecided" : payloadOf(bytes).length > 0;
  const stopReading = readUntil(socket, enough, (bytes) => {
    clearTimeout(timer);
    const payload = payloadOf(bytes);
    const hasPayload = payload.length > 0;
    if (!hasPayload && (socket.readableEnded || socket.destroyed)) {
      socket.destroy();
      handlers.connected();
    } else if (checksByHttp && isHttpCheck(payload) === "yes") {
      socket.unshift(payload);
      http1.accept(socket, { keepAlive: false });
    } else if (socket.destroyed || (protocol.tls && !("encrypted" in socket))) {
      socket.destroy();
    } else {
      handlers.serve(new TcpExchange(socket, { bytes, hasPayload }, connector));
    }
  });
  const timer = setTimeout(stopReading, SILENCE_MS);
}
