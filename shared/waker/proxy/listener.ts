import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { createServer as createTlsServer, type TLSSocket } from "node:tls";
import type { Protocol } from "../../api/route.ts";
import type { Handlers, Listener } from "../exchange.ts";
import type { Certificate } from "./certificate.ts";
import { Connector, type ConnectorOptions, SOCKET_OPTIONS } from "./connector.ts";
import { Http1Server } from "./http1-server.ts";
import { Http2Server } from "./http2-server.ts";
import { ignore, readUntil, reset } from "./sockets.ts";
import { acceptTcp } from "./tcp-server.ts";

const TLS_HANDSHAKE = 0x16;
const HTTP2_PREFACE = "PRI ";
const ALPN = { http1: ["http/1.1"], http2: ["h2", "http/1.1"], grpc: ["h2", "http/1.1"], tcp: undefined };
/** A held request's body is read no further than the read that passes this. */
const READ_AHEAD_BYTES = 16 * 1024;
/** First requests come in bursts. The kernel lowers this to its own limit. */
const BACKLOG = 16_384;

export interface SocketNetworkOptions extends ConnectorOptions {
  /** The address to listen on. */
  host: string;
  /** Is called only for a port that takes TLS. */
  certificate(): Promise<Certificate>;
}

export interface SocketListener extends Listener {
  readonly port: number;
  /** Cuts every connection, as the death of the task would. */
  destroy(): void;
}

/** Listens on one port, and hands each connection to the server for what it speaks. */
export async function listen(
  port: number,
  protocol: Protocol,
  handlers: Handlers,
  options: SocketNetworkOptions,
): Promise<SocketListener> {
  const { kind } = protocol;
  const connector = new Connector(options);
  const http1 = new Http1Server(handlers, connector);
  const http2 = kind === "http2" || kind === "grpc" ? new Http2Server(handlers, connector) : undefined;
  const takesTls = protocol.tls || protocol.healthCheck === "HTTPS";
  const takesPlain = !protocol.tls || protocol.healthCheck === "HTTP";
  const tls = takesTls ? createTlsServer({ ...(await options.certificate()), ALPNProtocols: ALPN[kind] }) : undefined;
  const open = new Set<Socket>();
  const silent = new Set<Socket>();

  const peek = (socket: Socket, length: number, then: (bytes: Buffer) => void): void => {
    silent.add(socket);
    readUntil(
      socket,
      (bytes) => bytes.length >= length,
      (bytes) => {
        silent.delete(socket);
        if (bytes.length >= length) {
          socket.unshift(bytes);
          return then(bytes);
        }
        socket.destroy();
        if (kind === "tcp" && server.listening) handlers.connected();
      },
    );
  };

  const serve = (socket: Socket, speaksHttp2: boolean): void => {
    if (kind === "tcp") acceptTcp(socket, { protocol, handlers, connector, http1 });
    else if (!server.listening) socket.destroy();
    else if (http2 && speaksHttp2) http2.accept(socket);
    else http1.accept(socket, { keepAlive: true });
  };

  const servePlain = (socket: Socket): void => {
    if (!takesPlain) socket.destroy();
    else if (!http2) serve(socket, false);
    else peek(socket, HTTP2_PREFACE.length, (bytes) => serve(socket, bytes.indexOf(HTTP2_PREFACE) === 0));
  };

  tls?.on("secureConnection", (socket: TLSSocket) => {
    socket.on("error", () => socket.destroy());
    serve(socket, socket.alpnProtocol === "h2");
  });
  tls?.on("tlsClientError", (_error, socket) => socket.destroy());

  const server = createServer({ ...SOCKET_OPTIONS, allowHalfOpen: true, highWaterMark: READ_AHEAD_BYTES }, (socket) => {
    open.add(socket);
    socket.on("error", ignore).on("close", () => open.delete(socket));
    if (!tls) servePlain(socket);
    else peek(socket, 1, (bytes) => (bytes[0] === TLS_HANDSHAKE ? tls.emit("connection", socket) : servePlain(socket)));
  });
  await once(server.listen({ port, host: options.host, backlog: BACKLOG }), "listening");
  // A failed accept, for want of descriptors, must not end the connections that are open.
  server.on("error", ignore);

  return {
    port: (server.address() as AddressInfo).port,
    close() {
      server.close();
      for (const socket of silent) socket.destroy();
      http1.close();
      http2?.close();
    },
    destroy() {
      server.close();
      for (const socket of open) reset(socket);
      connector.destroy();
    },
  };
}
