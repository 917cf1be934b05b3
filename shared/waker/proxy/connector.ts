import { isIP, type Socket, connect as tcpConnect } from "node:net";
import { checkServerIdentity, createSecureContext, type SecureContext, connect as tlsConnect } from "node:tls";
import { SECOND } from "../../api/time.ts";
import type { Destination } from "../exchange.ts";

export const CONNECT_TIMEOUT_MS = 3 * SECOND;
/**
 * No server closes an idle connection sooner than after a second. A request that crossed such a close could not
 * be told from one that the application received, so connections that have been idle for longer are not used.
 */
export const REUSE_WITHIN_MS = 900;
/** TCP keep-alive finds a peer that has vanished, and stops a Network Load Balancer from dropping a quiet flow. */
export const SOCKET_OPTIONS = { noDelay: true, keepAlive: true, keepAliveInitialDelay: 30 * SECOND };

export interface ConnectorOptions {
  /** Trusted certificates, in place of the system's. */
  ca?: string;
  /** Maps a destination to the one to connect to. Undefined means that it cannot be reached. */
  resolve?(to: Destination): Destination | undefined;
}

/** Opens connections to destinations, and knows those that are open. */
export class Connector {
  readonly #options: ConnectorOptions;
  readonly #open = new Set<Socket>();
  #context: SecureContext | undefined;

  constructor(options: ConnectorOptions) {
    this.#options = options;
  }

  /** Destinations with the same key can share a connection. */
  keyOf(destination: Destination): string {
    const to = this.#resolve(destination);
    return to ? `${to.host} ${to.port} ${to.tls ? `tls ${to.tls.serverName ?? ""}` : ""}` : "";
  }

  /** Resolves only after the TLS handshake, so that a failure surely sent nothing of a request. */
  connect(destination: Destination, alpn?: "h2" | "http/1.1"): Promise<Socket> {
    return new Promise((resolve, reject) => {
      const to = this.#resolve(destination);
      if (!to) throw new Error(`there is no route to ${destination.host}:${destination.port}`);
      const tcp = tcpConnect({ host: to.host, port: to.port, ...SOCKET_OPTIONS });
      const fail = (error: Error): void => {
        reject(error);
        tcp.destroy();
      };
      const timer = setTimeout(() => fail(new Error("the connection timed out")), CONNECT_TIMEOUT_MS);
      const ready = (socket: Socket): void => {
        clearTimeout(timer);
        resolve(socket);
      };
      this.#open.add(tcp);
      tcp.on("error", reject).on("close", () => {
        this.#open.delete(tcp);
        clearTimeout(timer);
        reject(new Error("the connection closed"));
      });
      tcp.once("connect", () => {
        if (!to.tls) return ready(tcp);
        const secure = this.#encrypt(tcp, to.tls.serverName, alpn);
        secure.on("error", fail).once("secureConnect", () => ready(secure));
      });
    });
  }

  destroy(): void {
    for (const socket of this.#open) socket.destroy();
  }

  #resolve(to: Destination): Destination | undefined {
    return this.#options.resolve ? this.#options.resolve(to) : to;
  }

  #encrypt(socket: Socket, name: string | undefined, alpn: string | undefined): Socket {
    this.#context ??= createSecureContext({ ca: this.#options.ca });
    return tlsConnect({
      socket,
      secureContext: this.#context,
      ALPNProtocols: alpn ? [alpn] : undefined,
      servername: name && !isIP(name) ? name : undefined,
      rejectUnauthorized: name !== undefined,
      checkServerIdentity: (_host, certificate) =>
        name === undefined ? undefined : checkServerIdentity(name, certificate),
    });
  }
}
