import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttp2Server, createSecureServer, connect as http2Connect } from "node:http2";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { connect as tlsConnect } from "node:tls";
import { generate } from "selfsigned";
import { onTestFinished, vi } from "vitest";
import { socketNetwork } from "../../../shared/waker/proxy/index.ts";

export const HOST = "127.0.0.1";
export const NAME = "shop.example";
const pems = await generate([{ name: "commonName", value: NAME }], {
  keyType: "ec",
  algorithm: "sha256",
  extensions: [{ name: "subjectAltName", altNames: [{ type: 2, value: NAME }] }],
});
export const CERTIFICATE = { key: pems.private, cert: pems.cert };
export const OK = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
/** `proxy` resolves it to nothing. */
export const UNROUTED = { host: HOST, port: 1, tls: undefined };

export const until = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 2 });

/** Starts a server on loopback for this test, and returns its Destination. */
export async function start(server, tls = undefined) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  await once(server.listen(0, HOST), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { host: HOST, port: server.address().port, tls, sockets };
}

/** The port of a client of this test: nothing listens on it, and no other test is given it. */
export async function refusing() {
  const { socket } = dial(await start(createServer()));
  await once(socket, "connect");
  return { host: HOST, port: socket.localPort, tls: undefined };
}

export const tcpApp = (onSocket) => start(createServer({ allowHalfOpen: true, noDelay: true }, onSocket));
export const httpApp = (onRequest) => start(createHttpServer(onRequest));

export function http2App(onStream, { tls = undefined, ...options } = {}) {
  const server = tls ? createSecureServer({ ...CERTIFICATE, ...options }) : createHttp2Server(options);
  server.on("stream", (stream, headers, _flags, raw) =>
    onStream(
      stream.on("error", () => {}),
      headers,
      raw,
    ),
  );
  return start(server, tls);
}

/** Keeps what a socket receives, one character for each byte. */
function record(socket) {
  const peer = {
    socket,
    text: "",
    error: undefined,
    closed: new Promise((resolve) => socket.on("close", resolve)),
    send: (text) => socket.write(text, "latin1"),
    receives: (text) => until(() => peer.text.includes(text)),
  };
  socket.on("data", (chunk) => {
    peer.text += chunk.toString("latin1");
  });
  socket.on("error", (error) => {
    peer.error = error.code;
  });
  return peer;
}

/** An application whose every byte the test writes. */
export async function scriptedApp() {
  const peers = [];
  const to = await tcpApp((socket) => peers.push(record(socket)));
  return { ...to, peers, peer: (index = 0) => until(() => peers[index]) };
}

export function dial({ port }, text = "", { tls = false, allowHalfOpen = false } = {}) {
  const options = { host: HOST, port, allowHalfOpen, noDelay: true };
  const peer = record(tls ? tlsConnect({ ...options, rejectUnauthorized: false }) : connect(options));
  onTestFinished(() => void peer.socket.destroy());
  if (text) peer.send(text);
  return peer;
}

export function dialHttp2({ port }, { tls = false, ...options } = {}) {
  const session = http2Connect(`${tls ? "https" : "http"}://${HOST}:${port}`, {
    rejectUnauthorized: false,
    ...options,
  });
  onTestFinished(() => session.destroy());
  return session.on("error", () => {});
}

/** A listener that forwards everything to `to`, or without one holds everything. */
export async function proxy(kind, to = undefined, { forward = {}, ...protocol } = {}) {
  const network = socketNetwork({
    host: HOST,
    certificate: async () => CERTIFICATE,
    ca: CERTIFICATE.cert,
    resolve: (destination) => (destination.port === UNROUTED.port ? undefined : destination),
  });
  const seen = { exchanges: [], deliveries: [], connected: 0 };
  const healthCheck = kind === "tcp" ? "TCP" : protocol.tls ? "HTTPS" : "HTTP";
  const listener = await network.listen(
    0,
    { kind, tls: false, proxyProtocol: false, healthCheck, ...protocol },
    {
      serve(exchange) {
        seen.exchanges.push(exchange);
        if (to) void exchange.forward(to, forward).then((delivery) => seen.deliveries.push(delivery));
      },
      connected: () => seen.connected++,
    },
  );
  onTestFinished(() => listener.destroy());
  return Object.assign(seen, listener, {
    network,
    exchange: (index = 0) => until(() => seen.exchanges[index]),
    delivery: (index = 0) => until(() => seen.deliveries[index]),
  });
}

export const FLOOD_BYTES = 64 * 1024 * 1024;

/** Writes until the stream has stopped taking bytes, or has taken `FLOOD_BYTES`. Returns how many it took. */
export async function flood(stream) {
  const chunk = Buffer.alloc(64 * 1024);
  let sent = 0;
  while (sent < FLOOD_BYTES) {
    sent += chunk.length;
    if (!(await Promise.race([new Promise((resolve) => stream.write(chunk, () => resolve(true))), sleep(100)]))) break;
  }
  return sent;
}

export async function count(stream) {
  let bytes = 0;
  await once(stream.on("data", (chunk) => (bytes += chunk.length)).resume(), "end");
  return bytes;
}
