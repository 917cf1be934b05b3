// What callers see of a sleeping service, through the simulated load balancer and the real waker on real sockets.

import { once } from "node:events";
import { request } from "node:http";
import { createSecureServer } from "node:http2";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { runCycles } from "../../bench/live/cycles.ts";
import { MINUTE, SECOND } from "../../shared/api/time.ts";
import { ANSWER_TIME_HEADER } from "../../sim/cloud/task.ts";
import { config } from "../support/world.ts";
import { firstRequests, spilledLoad } from "./crowds.ts";
import { CERTIFICATE, dial, dialHttp2, HOST, http2App, httpApp, start, tcpApp, until } from "./proxy/support.ts";
import { recordingApp, send, sleeper, WAYS, WEBSOCKET_REQUEST, webSocketApp } from "./support.ts";

const text = (characters, maxLength) => fc.string({ unit: fc.constantFrom(...characters), maxLength });
const VISIBLE = Array.from({ length: 94 }, (_, index) => String.fromCharCode(33 + index));
const value = text([...VISIBLE, ..." \t\x80\xc3\xe9\xff"], 20).map((each) => `<${each}>`);
const name = fc.constantFrom("X-A", "x-a", "Cookie", "Set-Cookie", "Accept", "Content-Disposition", "constructor");
const message = fc.record({
  headers: fc.array(fc.tuple(name, value), { maxLength: 6 }),
  body: fc.oneof(
    fc.uint8Array({ maxLength: 50 }).map((bytes) => Buffer.from(bytes)),
    fc.tuple(fc.integer({ min: 1, max: 100_000 }), value).map(([size, fill]) => Buffer.alloc(size, fill)),
  ),
  sized: fc.boolean(),
  trailers: fc.array(fc.tuple(fc.constantFrom("x-sum", "x-end"), value), { maxLength: 2 }),
});
const exchange = fc.record({
  method: fc.constantFrom("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND"),
  path: text(VISIBLE, 30).map((each) => `/${each}`),
  sent: message,
  status: fc.constantFrom(200, 201, 204, 302, 304, 404, 500, 502, 503),
  answer: message,
});

// A spill adds a hop and a mark. The rest belong to a connection or a moment.
const MAY_DIFFER = ["x-forwarded-for", "x-ebb-spilled-from", "connection", "keep-alive", "date"];
const comparable = (raw) => raw.filter((_, at) => !MAY_DIFFER.includes(raw[at - (at % 2)].toLowerCase()));
const bytesOf = async (stream) => (await buffer(stream.iterator({ destroyOnReturn: false }))).toString("latin1");
const framed = ({ headers, body, sized }) => [
  ...headers.flat(),
  ...(sized ? ["Content-Length", `${body.length}`] : ["Transfer-Encoding", "chunked"]),
];
const fieldsOf = (pairs) => Object.fromEntries(pairs.map(([key, each]) => [key.toLowerCase(), each]));

function finish(outgoing, { body, trailers }) {
  outgoing.write(body);
  outgoing.addTrailers(trailers);
  outgoing.end();
}

function finishStream(stream, { body, trailers }) {
  if (!stream.writableEnded) stream.on("wantTrailers", () => stream.sendTrailers(fieldsOf(trailers))).end(body);
}

async function readStream(stream) {
  let trailers = [];
  stream.on("trailers", (_headers, _flags, raw) => (trailers = raw));
  return { body: await bytesOf(stream), trailers };
}

const VERSIONS = {
  http1: {
    app: (examples, received) =>
      httpApp(async (incoming, response) => {
        const { method, url, rawHeaders, headers } = incoming;
        const { status, answer } = examples[headers["x-id"]];
        const body = await bytesOf(incoming);
        received[headers["x-id"]] = {
          method,
          url,
          headers: comparable(rawHeaders),
          body,
          trailers: incoming.rawTrailers,
        };
        finish(response.writeHead(status, framed(answer)), answer);
      }),
    async call({ port }, { method, path, sent }, id) {
      const headers = ["Host", "shop.example", "x-id", `${id}`, ...framed(sent)];
      const outgoing = request({ host: HOST, port, agent: false, method, path, headers });
      finish(outgoing, sent);
      const [incoming] = await once(outgoing, "response");
      const body = await bytesOf(incoming);
      return {
        status: incoming.statusCode,
        headers: comparable(incoming.rawHeaders),
        body,
        trailers: incoming.rawTrailers,
      };
    },
  },
  http2: {
    app: (examples, received) =>
      http2App(async (stream, headers, raw) => {
        const { status, answer } = examples[headers["x-id"]];
        received[headers["x-id"]] = { url: headers[":path"], headers: comparable(raw), ...(await readStream(stream)) };
        stream.respond({ ":status": status, ...fieldsOf(answer.headers) }, { waitForTrailers: true });
        finishStream(stream, answer);
      }),
    async call(service, { method, path, sent }, id) {
      const head = { ":method": method, ":path": path, ":authority": "shop.example", "x-id": id };
      const stream = dialHttp2(service).request(
        { ...head, ...fieldsOf(sent.headers) },
        { endStream: false, waitForTrailers: true },
      );
      finishStream(stream, sent);
      const [[headers, , raw], rest] = await Promise.all([once(stream, "response"), readStream(stream)]);
      return { status: headers[":status"], headers: comparable(raw), ...rest };
    },
  },
};

it.each(Object.keys(VERSIONS))("any %s request is the same direct, held and spilled", async (protocol) => {
  const examples = fc.sample(exchange, { seed: 14, numRuns: 50 });
  const received = [];
  const app = await VERSIONS[protocol].app(examples, received);
  const [holding, spilling] = [
    await sleeper("held", { app, services: { protocol } }),
    await sleeper("spilled", { app, services: { protocol } }),
  ];
  const sendAll = async (service, held) => {
    const answers = Promise.all(examples.map((example, id) => VERSIONS[protocol].call(service, example, id)));
    await until(() => service.held() === held);
    return (await service.served(answers)).map((answer, id) => ({ answer, request: received[id] }));
  };
  const [held, spilled] = [await sendAll(holding, examples.length), await sendAll(spilling, 0)];
  await holding.keepAwake();
  const direct = await sendAll(holding, 0);

  expect(direct.map(({ request: { url, body }, answer }) => [url, body, answer.status])).toEqual(
    examples.map(({ path, sent, status }) => [path, sent.body.toString("latin1"), status]),
  );
  expect([held, spilled, spilling.phase()]).toEqual([direct, direct, "Asleep"]);
});

describe.each(WAYS)("%s", (way) => {
  it("text in any encoding, large bodies, a query and split cookies all arrive as they were sent", async () => {
    const app = await recordingApp(({ url }, response, body) => response.end(url === "/large" ? large : body));
    const service = await sleeper(way, { app });
    const large = Buffer.alloc(800_000, 0xff);
    const bodies = [
      ["iso-8859-1", Buffer.from("café", "latin1")],
      ["shift_jis", Buffer.from("93fa967b8cea", "hex")],
      ["utf-16", Buffer.from("\ufeffnaïve", "utf16le")],
      ["binary", Buffer.alloc(2_000_000, "ÿ\0a", "latin1")],
    ];
    const posts = bodies.map(([charset, body]) =>
      send(service, { method: "POST", headers: { "content-type": `text/plain; charset=${charset}` }, body }),
    );
    const split = dialHttp2(service).request({ ":path": "/?b=1&a&10=x", cookie: ["a=1", "b=2"] });
    const all = Promise.all([...posts, send(service, { path: "/large" })]);
    const [answers] = await service.served(Promise.all([all, buffer(split)]));

    const expected = [...bodies.map(([, body]) => body), large];
    expect(answers.map(({ status, body }, at) => [status, body.equals(expected[at])])).toEqual(
      expected.map(() => [200, true]),
    );
    expect(app.received.find(({ url }) => url.includes("?"))).toMatchObject({
      url: "/?b=1&a&10=x",
      headers: {
        cookie: "a=1; b=2",
        "x-forwarded-for": way === "held" ? HOST : `${HOST}, ${HOST}`,
        "x-forwarded-port": `${service.port}`,
      },
    });
  });

  it("a stream gives each event as it comes", async () => {
    const app = await recordingApp((_, response) => {
      app.events = response.writeHead(200, { "content-type": "text/event-stream" });
      response.write("data: 1\n\n");
    });
    const service = await sleeper(way, { app });
    const client = dial(service, "GET / HTTP/1.1\r\nHost: a\r\n\r\n");
    await service.served(client.receives("data: 1"));
    app.events.end("data: 2\n\n");
    await client.receives("0\r\n\r\n");
    expect(client.text).toMatch(/^HTTP\/1.1 200.*data: 1.*data: 2/s);
  });

  it("a POST that takes 25 s is answered, or refused unexecuted, whenever in a wake it comes", async () => {
    const service = await sleeper(way, { services: { idleTimeout: "60s" }, seed: 3 });
    const [executed, answers] = [[], []];
    for (const { service: each } of service.world.workloads.values())
      each.onRequest = (_task, { body }) => executed.push({ id: Number(body), at: service.world.cloud.clock.now() });
    const running = () => executed.filter(({ at }) => service.world.cloud.clock.now() < at + 25 * SECOND).length;
    for (let second = 0, sent = 0; answers.length < 10; second++) {
      if (second % 4 === 0 && sent < 10) {
        const id = sent++;
        const options = { method: "POST", headers: { [ANSWER_TIME_HEADER]: 25 * SECOND }, body: `${id}` };
        void send(service, options).then(({ status, headers }) => answers.push({ id, status, headers }));
      }
      await until(() => answers.length + service.held() + running() === sent);
      await service.world.runFor(SECOND);
    }
    const outcomes = answers.map(({ id, status, headers }) =>
      [status, executed.filter((each) => each.id === id).length, "retry-after" in headers].join(),
    );
    expect(new Set(outcomes)).toEqual(new Set(way === "held" ? ["200,1,false", "503,0,true"] : ["200,1,false"]));
  });
});

describe("under load", () => {
  it("every first request is served", async () => {
    expect(await firstRequests(200)).toEqual({ "200 from eu-west-1": 200 });
  });

  it("slow requests all spill", async () => {
    expect(await spilledLoad(2)).toEqual({ "200 from us-east-1": 300 });
  });

  it("a request past the limit is refused while the clock stands, and a client that gives up frees its place", async () => {
    const service = await sleeper("held", {
      config: config({ "eu-west-1": { waker: { tasks: 1, holdsPerService: 2 } } }),
    });
    const [leaver, stayer] = [dial(service, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\na"), send(service)];
    await until(() => service.held() === 2);
    await service.world.runFor(2 * SECOND);
    expect(await send(service)).toMatchObject({
      status: 503,
      headers: { "retry-after": expect.stringMatching(/^\d+$/) },
    });
    leaver.socket.destroy();
    await until(() => service.held() === 1);
    const next = send(service);
    await until(() => service.held() === 2);
    expect(await service.served(Promise.all([stayer, next]))).toMatchObject([{ status: 200 }, { status: 200 }]);
  });

  it("cycles lose only requests that a killed task of the waker had, or was sent", async () => {
    const { none, stopped, killed } = await runCycles(["none", "stopped", "killed"], 5 * SECOND);
    for (const tally of [none, stopped, killed]) {
      expect(tally).toMatchObject({ cycles: 1, refused: 0, lostOtherwise: 0, executedTwice: 0 });
      expect(Math.min(tally.held, tally.spilled)).toBeGreaterThan(0);
    }
    expect([none, stopped]).toMatchObject([1, 2].map(() => ({ openOnKilledTask: 0, sentToKilledTask: 0 })));
    expect(killed.openOnKilledTask).toBeGreaterThan(0);
    expect(killed.longestDeadMs).toBeLessThanOrEqual(30 * SECOND);
  });
});

describe("the load balancer", () => {
  const PING = "\x81\x84\0\0\0\0ping";

  /** Sends a message in each minute, for as long as the socket is open. Returns for how many it was. */
  async function chat({ world }, client, minutes) {
    for (let minute = 0; minute < minutes; minute++) {
      client.text = "";
      client.send(PING);
      await until(() => client.text.includes("ping") || client.socket.destroyed);
      if (client.socket.destroyed) return minute;
      await world.runFor(MINUTE);
    }
    return minutes;
  }

  it("cuts a WebSocket through the waker when that has drained, and counts a direct one, which keeps the service awake", async () => {
    const service = await sleeper("held", { app: await webSocketApp() });
    const first = dial(service, WEBSOCKET_REQUEST);
    await service.served(first.receives("101"));
    expect(await chat(service, first, 10)).toBe(6);
    const direct = dial(service, WEBSOCKET_REQUEST);
    await direct.receives("101");
    expect([await chat(service, direct, 30), service.phase()]).toEqual([30, "Awake"]);
    direct.socket.end();
    await direct.closed;
    await service.untilPhase("Asleep");
  });

  it.each([
    ["has drained", (task) => task.stop(), 5],
    ["dies", (task) => task.kill(), 0],
  ])("cuts a connection when its task %s", async (_, end, minutes) => {
    const service = await sleeper("spilled", { app: await webSocketApp() });
    const client = dial(service, WEBSOCKET_REQUEST);
    await client.receives("101");
    for (const task of [...service.cover.service.tasks]) end(task);
    expect(await chat(service, client, 10)).toBe(minutes);
  });

  it.each([1, 100])("at speed %d answers 504 after its idle timeout in real time", async (speed) => {
    const app = await recordingApp(() => {});
    const service = await sleeper("held", { app, speed, services: { idleTimeout: "1m" } });
    await service.keepAwake();
    const answer = send(service);
    await until(() => app.received.length === 1);
    const failures = [];
    service.workload.region.alb.onNoAnswer = () => failures.push(service.world.cloud.clock.now());
    const due = service.world.cloud.clock.now() + speed * MINUTE;
    await service.world.runFor(speed * MINUTE);
    expect([(await answer).status, failures]).toEqual([504, [due]]);
  });

  it("lets a slow answer through the waker outlast a drain that --speed has shortened", async () => {
    const app = await recordingApp((_, response) => (app.response = response));
    const service = await sleeper("held", { app, speed: 100 });
    const answer = send(service, { method: "POST" });
    await service.served(until(() => app.response));
    await service.world.runFor(30 * MINUTE);
    app.response.end("late");
    expect(await answer).toMatchObject({ status: 200, body: Buffer.from("late") });
  });

  it.each(["http1", "http2"])(
    "does not pass off a broken %s answer as complete, from a server with TLS",
    async (protocol) => {
      const server = createSecureServer({ ...CERTIFICATE, allowHTTP1: true }, (_, response) => response.write("half"));
      const app = await start(server, true);
      const service = await sleeper("spilled", { app, services: { protocol } });
      const stream = dialHttp2(service).request({ ":path": "/" });
      const failed = once(stream, "error");
      await once(stream, "data");
      for (const socket of app.sockets) socket.destroy();
      expect(await failed).toMatchObject([{ code: "ERR_HTTP2_STREAM_ERROR" }]);
    },
  );

  it("refuses a version of HTTP that the target group does not speak", async () => {
    expect((await send(await sleeper("held", { services: { protocol: "http2" } }))).status).toBe(464);
  });

  it("passes TCP on as a Network Load Balancer, with a half-close", async () => {
    const app = await tcpApp((socket) => socket.pipe(socket));
    const service = await sleeper("held", { app, services: { loadBalancer: "nlb" } });
    const client = dial(service, "\0\xffnot HTTP", { allowHalfOpen: true });
    client.socket.end();
    await service.served(client.closed);
    expect([client.text, client.error]).toEqual(["\0\xffnot HTTP", undefined]);
  });
});
