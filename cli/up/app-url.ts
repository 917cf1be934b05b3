import { once } from "node:events";
import { connect, isIPv4 } from "node:net";
import { InputError, printable, quoted } from "../../shared/input/input-error.ts";
import type { LocalServer } from "../../sim/live/task-ports.ts";
import { progress } from "../common/terminal.ts";

const DEFAULT_PORTS: Record<string, string> = { "http:": "80", "https:": "443", "tcp:": "" };
const CONNECT_TIMEOUT_MS = 5000;
const WARN_EVERY_MS = 10_000;

/** No name is looked up, so none can lead off this machine. */
function loopbackAddresses(hostname: string): string[] {
  if (hostname === "localhost") return ["127.0.0.1", "::1"];
  if (hostname === "[::1]") return ["::1"];
  return isIPv4(hostname) && hostname.startsWith("127.") ? [hostname] : [];
}

function isListening(host: string, port: number): Promise<boolean> {
  const socket = connect({ host, port, signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

/** The simulated tasks stay healthy, so nothing else would say why requests fail. */
function warner(url: string): (error: NodeJS.ErrnoException) => void {
  let warnedAt = 0;
  return ({ code, message }) => {
    if (Date.now() < warnedAt + WARN_EVERY_MS) return;
    warnedAt = Date.now();
    progress("warning", `Your server at ${url} took no connection (${code ?? message}), so requests fail.`);
  };
}

/** Checks the value of `--app`, and that a server listens there. */
export async function findLocalServer(text: string): Promise<LocalServer> {
  const refuse = (problem: string): InputError => new InputError(printable(`--app: ${quoted(text)} ${problem}`));
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const port = url && url.protocol in DEFAULT_PORTS ? Number(url.port || DEFAULT_PORTS[url.protocol]) : 0;
  if (!url || !port)
    throw refuse("is not a server's URL. Write one such as http://127.0.0.1:3000 or tcp://127.0.0.1:5432.");
  const hosts = loopbackAddresses(url.hostname);
  if (hosts.length === 0) throw refuse("is not on loopback. Use 127.0.0.1, localhost or [::1].");
  if (url.pathname.length > 1 || url.search || url.hash || url.username || url.password)
    throw refuse(`has more than a host and a port. Requests pass unchanged, so write ${url.protocol}//${url.host}.`);
  const server = { port, tls: url.protocol === "https:", onFailure: warner(url.href) };
  for (const host of hosts) if (await isListening(host, port)) return { host, ...server };
  throw refuse("takes no connection. Start your server first.");
}
