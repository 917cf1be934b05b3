import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { ignore, readUntil, reset } from "../../shared/waker/proxy/sockets.ts";

export const LOOPBACK = "127.0.0.1";
const HTTP2_PREFACE = "PRI ";
const BACKLOG = 16_384;

export interface Port {
  readonly port: number;
  /** Closes the port, and resets its connections. */
  destroy(): void;
}

/** Listens on a free loopback port. */
export async function openPort(accept: (socket: Socket) => void): Promise<Port> {
  const open = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    open.add(socket.on("error", ignore).on("close", () => open.delete(socket)));
    accept(socket);
  });
  await once(server.listen({ port: 0, host: LOOPBACK, backlog: BACKLOG }), "listening");
  // A failed accept, for want of descriptors, must not end the process.
  server.on("error", ignore);
  return {
    port: (server.address() as AddressInfo).port,
    destroy() {
      server.close();
      for (const socket of open) reset(socket);
    },
  };
}

type HttpServer = Pick<NodeJS.EventEmitter, "emit">;

/** Without TLS there is no ALPN, so a connection's first bytes say which version of HTTP it speaks. */
export function acceptHttp(socket: Socket, servers: { http1: HttpServer; http2: HttpServer }): void {
  const enough = (bytes: Buffer): boolean => bytes.length >= HTTP2_PREFACE.length;
  readUntil(socket, enough, (bytes) => {
    if (!enough(bytes)) return void socket.destroy();
    socket.unshift(bytes);
    if (bytes.indexOf(HTTP2_PREFACE) === 0) {
      // Node would keep the streams of a half-closed connection open.
      socket.on("end", () => socket.destroy());
      servers.http2.emit("connection", socket);
    } else {
      servers.http1.emit("connection", socket);
      socket.resume();
    }
  });
}
