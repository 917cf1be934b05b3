import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { HOUR, SECOND } from "../../shared/api/time.ts";
import { LiveWorld } from "../../sim/live/live-world.ts";
import { claim, START, spoke } from "../support/world.ts";
import { HOST, start } from "./proxy/support.ts";

const SPECS = {
  held: {},
  spilled: {
    spokes: [spoke("eu-west-1", { spillTo: ["us-east-1"] }), spoke("us-east-1")],
    spill: { belowRequestsPerMinute: 20_000 },
  },
};
export const WAYS = Object.keys(SPECS);

/** A service asleep in a live world, whose requests are held or spilled. Its clock moves only when the test says. */
export async function sleeper(way, { app = undefined, spec = {}, services = {}, ...settings } = {}) {
  const applied = claim({ sleep: { after: "1m" }, ...SPECS[way], ...spec });
  const audit = [];
  const { live, endpoints } = await LiveWorld.start({
    ...{ claims: [applied], now: START, seed: 1, speed: 1, startAsleep: false, onAudit: (entry) => audit.push(entry) },
    services: { capacity: "fargate", idleTimeout: "2m", ...services },
    app: app && { host: HOST, port: app.port, tls: Boolean(app.tls) },
    ...settings,
  });
  onTestFinished(() => live.network.close());
  const { world, network } = live;
  const [workload, cover] = world.provide(applied);
  const phase = () => audit.findLast((entry) => entry.event === "PhaseChanged" && entry.spoke === "eu-west-1")?.to;
  const held = () => [...network.inWaker].filter((each) => each.held).length;

  async function untilPhase(wanted) {
    for (let passedMs = 0; phase() !== wanted; passedMs += 5 * SECOND) {
      if (passedMs > 2 * HOUR) throw new Error(`The service is ${phase()}, and not ${wanted}.`);
      await world.runFor(5 * SECOND);
    }
  }

  /** Moves the clock while the waker holds a request, until the promise settles. */
  async function served(promise) {
    let settled = false;
    const done = () => {
      settled = true;
    };
    promise.then(done, done);
    while (!settled) await (held() > 0 ? world.runFor(SECOND) : pause(1));
    return promise;
  }

  /** Until the waker's connections have drained too. */
  async function keepAwake() {
    await live.setClaims([{ ...applied, spec: { ...applied.spec, mode: "Paused" } }]);
    await untilPhase("Awake");
    await world.runFor(60 * SECOND);
  }

  await untilPhase("Asleep");
  const { url } = endpoints[0];
  const port = Number(new URL(url).port);
  return { live, world, workload, cover, url, port, audit, phase, held, untilPhase, served, keepAwake };
}

/** Sends one request on a connection of its own, unless there is an agent. */
export async function send({ port }, { body = undefined, ...options } = {}) {
  const outgoing = request({ host: HOST, port, agent: false, ...options }).end(body);
  const [incoming] = await once(outgoing, "response");
  const { statusCode: status, headers } = incoming;
  return { status, headers, body: await buffer(incoming) };
}

/** An application that keeps what it receives. */
export async function recordingApp(respond = (_, response) => response.end("ok"), serverFor = createServer) {
  const received = [];
  const server = serverFor(async (incoming, response) => {
    const body = await buffer(incoming).catch(() => undefined);
    const { method, url, headers, socket } = incoming;
    received.push({ method, url, headers, body, serverName: socket.servername });
    respond(incoming, response, body);
  });
  return { ...(await start(server)), server, received };
}

export const WEBSOCKET_REQUEST =
  "GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Key: a\r\n\r\n";

/** Accepts WebSockets, and returns each short message. */
export async function webSocketApp() {
  const app = await recordingApp((_, response) => response.setHeader("content-type", "text/html").end("<p>ok"));
  app.server.on("upgrade", ({ headers }, socket) => {
    app.received.push({ headers });
    const key = `${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
    const accept = `Sec-WebSocket-Accept: ${createHash("sha1").update(key).digest("base64")}`;
    socket.write(`HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n${accept}\r\n\r\n`);
    socket.on("end", () => socket.end());
    socket.on("data", (frame) => {
      const message = frame.subarray(6).map((byte, index) => byte ^ frame[2 + (index % 4)]);
      socket.write(Buffer.concat([Buffer.from([frame[0], message.length]), message]));
    });
  });
  return app;
}
