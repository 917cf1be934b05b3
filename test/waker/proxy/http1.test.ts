import { once } from "node:events";
import { createServer as createHttpServer, request } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { selfSignedCertificate, socketNetwork } from "../../../shared/waker/proxy/index.ts";
import {
  CERTIFICATE,
  count,
  dial,
  FLOOD_BYTES,
  flood,
  HOST,
  httpApp,
  NAME,
  OK,
  proxy,
  refusing,
  scriptedApp,
  start,
  UNROUTED,
  until,
} from "./support.ts";

const GET = "GET / HTTP/1.1\r\nHost: a\r\n\r\n";
const post = (body, length = body.length) => `POST / HTTP/1.1\r\nHost: a\r\nContent-Length: ${length}\r\n\r\n${body}`;
const UPGRADE = "GET /ws HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
const SWITCHING = "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n";
const CHUNKED = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
const BUSY = { status: 503, headers: { "Retry-After": "5" }, body: "é" };

/** Sends `text` through a proxy, and returns both ends once the application has a head. */
async function through(text, forward = {}) {
  const app = await scriptedApp();
  const waker = await proxy("http1", app, { forward });
  const client = dial(waker, text, { allowHalfOpen: text.startsWith(UPGRADE) });
  const server = await app.peer();
  await server.receives("\r\n\r\n");
  return { app, waker, client, server };
}

describe("bytes", () => {
  const many = Array.from({ length: 3000 }, (_, i) => `h${i}: v\r\n`).join("");
  const large = ["a", "b", "c", "d"].map((name) => `${name}: ${"x".repeat(16_000)}\r\n`).join("");
  const file = 'Content-Length: 1\r\nContent-Disposition: attachment; filename="\xe9\xff"\r\n\r\n\xfe';

  it.each([
    ["odd targets", "GET //a/../%zz%2f?b=1&a&10=x HTTP/1.1\r\nhOsT: a\r\n\r\n", OK],
    [
      "repeats",
      "GET / HTTP/1.1\r\nCookie: a\r\n__proto__: b\r\ncookie: c\r\n\r\n",
      "HTTP/1.1 299 \xe7a va\r\nB: 1\r\na: \r\nb: 2\r\nContent-Length: 0\r\n\r\n",
    ],
    ["a POST without a length", "POST / HTTP/1.1\r\nHost: a\r\n\r\n", "HTTP/1.1 204 \r\n\r\n"],
    ["Latin-1 file names", `PUT / HTTP/1.1\r\nExpect: x\xe9\r\n${file}`, `HTTP/1.1 200 OK\r\n${file}`],
    ["a HEAD's framing", "HEAD / HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK\r\nTrailer: a\r\nContent-Length: 9\r\n\r\n"],
    ["a 304's framing", "OPTIONS * HTTP/1.1\r\n\r\n", "HTTP/1.1 304 Same\r\nTransfer-Encoding: chunked\r\n\r\n"],
    [
      "trailers",
      "POST / HTTP/1.1\r\nTransfer-Encoding: gzip, chunked\r\n\r\n1\r\na\r\n0\r\nX: \xe9\r\nx: 2\r\n\r\n",
      `${CHUNKED}1\r\nb\r\n0\r\nY: \xe9\r\n\r\n`,
    ],
    ["interim answers", GET, `HTTP/1.1 102 Wait\r\n\r\nHTTP/1.1 103 Hints\r\nLink: \xe9\r\nlink: b\r\n\r\n${OK}`],
    ["thousands of headers", `GET / HTTP/1.1\r\n${many}\r\n`, `HTTP/1.1 204 OK\r\n${many}\r\n`],
    ["64 KB of headers", `GET / HTTP/1.1\r\n${large}\r\n`, `HTTP/1.1 204 OK\r\n${large}\r\n`],
    ["a request in a body", post(`0\r\n\r\n${GET}`), OK],
  ])("are kept with %s", async (_, sent, answer) => {
    const { waker, client, server } = await through(sent);
    await until(() => server.text.length >= sent.length);
    server.send(answer);
    await until(() => client.text.length >= answer.length);
    expect([server.text, client.text, await waker.delivery()]).toEqual([sent, answer, { kind: "done" }]);
    expect(waker.exchanges[0].closed).toBe(false);
  });

  it("differ only in the connection's headers and the added one", async () => {
    const sent = "GET /?a HTTP/1.1\r\nConnection: keep-alive, X-A\r\nX-A: 1\r\nx-a: 2\r\n\r\n";
    const { waker, client, server } = await through(sent, { addHeader: ["X-Hop", "1"] });
    server.send("HTTP/1.1 200 OK\r\nConnection: close\r\nKeep-Alive: timeout=5\r\nContent-Length: 2\r\n\r\nok");
    await client.receives("ok");
    expect([server.text, client.text]).toEqual(["GET /?a HTTP/1.1\r\nX-A: 1\r\nx-a: 2\r\nX-Hop: 1\r\n\r\n", OK]);
    const { head } = waker.exchanges[0];
    expect([head.method, head.target, head.hasBody, head.header("x-a")]).toEqual(["GET", "/?a", false, "1, 2"]);
  });

  it.each([
    ["1.1", `${CHUNKED}2\r\nok\r\n0\r\n\r\n`],
    ["1.0", "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nok"],
  ])("of an answer that ends with its connection reach an HTTP/%s client", async (version, expected) => {
    const { client, server } = await through(`GET / HTTP/${version}\r\n\r\n`);
    server.socket.end("HTTP/1.1 200 OK\r\n\r\nok");
    await client.receives(expected);
    if (version === "1.0") await client.closed;
  });
});

describe("streams", () => {
  it("pass on a head and each event at once, and a client's leaving", async () => {
    let streams = 0;
    const { waker, client, server } = await through(GET, { onStream: () => streams++ });
    server.send("HTTP/1.1 200 \xe9\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n");
    await client.receives("200 \xe9\r\n");
    server.send("6\r\ndata:\n\r\n");
    await client.receives("data:\n");
    client.socket.destroy();
    await until(() => server.socket.readableEnded);
    expect([streams, await waker.delivery(), waker.exchanges[0].closed]).toEqual([1, { kind: "done" }, true]);
  });

  it("give 100 Continue only when the application does", async () => {
    const { client, server } = await through("PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
    expect(client.text).toBe("");
    server.send("HTTP/1.1 100 Continue\r\n\r\n");
    await client.receives("100 Continue");
    client.send("hi");
    await server.receives("hi");
    server.send(OK);
    await client.receives(`Continue\r\n\r\n${OK}`);
  });

  it("close both connections when the application refuses an expected body", async () => {
    const { waker, client, server } = await through(
      "PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n",
    );
    server.send("HTTP/1.1 413 No\r\nContent-Length: 0\r\n\r\n");
    await Promise.all([client.closed, until(() => server.socket.readableEnded), waker.delivery()]);
    expect(client.text).toBe("HTTP/1.1 413 No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
  });

  it("finish an upload whose answer came first", async () => {
    const { waker, client, server } = await through(post("", 1_000_001));
    server.send(OK);
    await client.receives(OK);
    client.send(`${"x".repeat(1_000_000)}!`);
    await Promise.all([server.receives("x!"), waker.delivery()]);
  });

  it("are slowed by their reader, in both directions", async () => {
    const server = createHttpServer();
    const waker = await proxy("http1", await start(server));
    const upload = request({ host: HOST, port: waker.port, method: "POST", agent: false });
    const [[incoming, response], sent] = await Promise.all([once(server, "request"), flood(upload)]);
    upload.end();
    expect(await count(incoming)).toBe(sent);
    const [[download], answered] = await Promise.all([once(upload, "response"), flood(response)]);
    response.end();
    expect(await count(download)).toBe(answered);
    expect(Math.max(sent, answered)).toBeLessThan(FLOOD_BYTES);
  });
});

describe("an upgrade", () => {
  it("becomes a tunnel that passes on early bytes and half-closes", async () => {
    let streams = 0;
    const { waker, client, server } = await through(`${UPGRADE}early`, { onStream: () => streams++ });
    expect(server.text).toBe(UPGRADE);
    server.send(`${SWITCHING}\x81\x00`);
    await client.receives("\x81\x00");
    client.socket.end("late");
    await until(() => server.socket.readableEnded);
    server.socket.end("bye");
    await client.closed;
    expect([server.text, client.text]).toEqual([`${UPGRADE}earlylate`, `${SWITCHING}\x81\x00bye`]);
    expect([streams, await waker.delivery()]).toEqual([1, { kind: "done" }]);
  });

  it("that is refused carries no second request", async () => {
    const { waker, client, server } = await through(UPGRADE + GET);
    server.send(`HTTP/1.1 403 No\r\nContent-Length: 300001\r\n\r\n${"x".repeat(300_000)}!`);
    await until(() => client.socket.readableEnded);
    expect([server.text, client.text.slice(-2), waker.exchanges.length]).toEqual([UPGRADE, "x!", 1]);
  });

  it("with a body is an ordinary request", async () => {
    const { client, server } = await through(
      "POST / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 2\r\n\r\nh",
    );
    client.send("i");
    await server.receives("POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi");
    server.send(OK);
    await client.receives(OK);
  });
});

describe("a held request", () => {
  it.each([
    ["a GET", GET, "destroy"],
    ["a small POST", post("hi"), "destroy"],
    ["an unfinished POST", post("hi", 9), "destroy"],
    ["an upgrade", UPGRADE, "destroy"],
    ["a POST with an unread body", post("x".repeat(200_000), 999_999), "resetAndDestroy"],
  ])("is closed when the client of %s gives up", async (_, text, how) => {
    const waker = await proxy("http1");
    const client = dial(waker, text);
    const exchange = await waker.exchange();
    const heard = new Promise((resolve) => exchange.onClose(resolve));
    client.socket[how]();
    await heard;
    expect([exchange.closed, await exchange.forward(UNROUTED, {})]).toEqual([true, { kind: "done" }]);
  });

  it("has its body left unread, and its connection stays usable after a reply", async () => {
    const waker = await proxy("http1");
    const client = dial(waker, "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n");
    const chunks = { write: (chunk, done) => client.socket.write(`10000\r\n${chunk}\r\n`, done) };
    expect(await flood(chunks)).toBeLessThan(FLOOD_BYTES);
    (await waker.exchange()).reply(BUSY);
    client.send(`0\r\n\r\n${GET}`);
    await Promise.all([waker.exchange(1), client.receives("\xa9")]);
    expect(client.text).toBe("HTTP/1.1 503 Service Unavailable\r\nRetry-After: 5\r\nContent-Length: 2\r\n\r\n\xc3\xa9");
  });

  it("keeps pipelined requests waiting, up to a limit", async () => {
    const waker = await proxy("http1");
    dial(waker, GET + GET);
    const first = await waker.exchange();
    expect(waker.exchanges).toHaveLength(1);
    first.reply(BUSY);
    await waker.exchange(1);
    await dial(waker, GET.repeat(100)).closed;
  });
});

describe("a failure", () => {
  it("before a connection is notSent, and the request can go elsewhere", async () => {
    const [waker, app] = [await proxy("http1"), await httpApp((incoming, response) => incoming.pipe(response))];
    const client = dial(waker, post(`${"x".repeat(200_000)}!`));
    const exchange = await waker.exchange();
    for (const to of [UNROUTED, await refusing(), { ...app, tls: { serverName: undefined } }]) {
      expect(await exchange.forward(to, {})).toMatchObject({ kind: "notSent" });
      expect(await waker.network.tryConnecting(to)).toEqual(expect.any(String));
    }
    expect(await exchange.forward(app, { addHeader: ["a", "b\r\nc: d"] })).toMatchObject({ kind: "notSent" });
    expect([await exchange.forward(app, {}), await waker.network.tryConnecting(app)]).toEqual([
      { kind: "done" },
      undefined,
    ]);
    await client.receives("!\r\n0\r\n\r\n");
  });

  it.each([
    [65_536, true],
    [65_537, false],
  ])("after a body of %d bytes is broken, with resendable %s", async (size, resendable) => {
    const waker = await proxy("http1");
    const [bad, good] = [
      await httpApp((incoming) => count(incoming).then(() => incoming.socket.destroy())),
      await scriptedApp(),
    ];
    const sent = post("x".repeat(size));
    const client = dial(waker, sent);
    const exchange = await waker.exchange();
    expect(await exchange.forward(bad, {})).toMatchObject({ kind: "broken", resendable });
    const again = exchange.forward(good, {});
    if (resendable) await (await good.peer()).receives(sent);
    else expect([(await again).kind, good.peers]).toEqual(["broken", []]);
    expect(client.text).toBe("");
  });

  it.each([
    [
      "is declined",
      "HTTP/1.1 503 No\r\nServer: awselb/2.0\r\n\r\n",
      { declines: (status, header) => status === 503 && header("server") === "awselb/2.0" },
    ],
    ["is late", "", { timeoutMs: 300 }],
    ["is not HTTP", "\x00\x01\r\n\r\n", {}],
    ["has no valid status", "HTTP/1.1 099 No\r\n\r\n", {}],
    ["has two framings", "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", {}],
    ["switches protocols unasked", SWITCHING, {}],
  ])("leaves the client untouched when the answer %s", async (_, answer, options) => {
    const { waker, client, server } = await through(GET, options);
    server.send(answer);
    expect(await waker.delivery()).toMatchObject({ kind: "broken", resendable: true });
    waker.exchanges[0].reply(BUSY);
    await client.receives("Retry-After");
    expect(client.text).toMatch(/^HTTP\/1.1 503 Service/);
  });

  it.each([
    [`${CHUNKED}2\r\nok\r\n`, (socket) => socket.end()],
    [`${CHUNKED}2\r\nok\r\n`, (socket) => socket.write("zz\r\n")],
    ["HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nok", (socket) => socket.end()],
    ["HTTP/1.1 200 OK\r\n\r\nok", (socket) => socket.resetAndDestroy()],
    ["HTTP/1.1 200 OK\r\n\r\nok", (socket) => socket.write("more") && socket.resetAndDestroy()],
  ])("in the middle of %j breaks the client's answer", async (answer, fail) => {
    const { waker, client, server } = await through(GET);
    server.send(answer);
    await client.receives("ok");
    fail(server.socket);
    await client.closed;
    expect([client.text.endsWith("\r\n0\r\n\r\n"), await waker.delivery()]).toEqual([false, { kind: "done" }]);
  });
});

it.each([
  "CONNECT a:1 HTTP/1.1\r\n\r\n",
  "GET http://a/ HTTP/1.1\r\n\r\n",
  "GET http://a/ HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: a\r\n\r\n",
  "GET * HTTP/1.1\r\n\r\n",
  "POST / HTTP/1.1\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
  "POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: \r\n\r\na",
  "POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
  "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
  "GET / HTTP/1.1\r\nA : b\r\n\r\n",
  "\x16\x03\x01",
])("%j gets 400, and nothing after it is served", async (text) => {
  const waker = await proxy("http1");
  const client = dial(waker, text + GET);
  await client.closed;
  expect([client.text.slice(0, 12), waker.exchanges]).toEqual(["HTTP/1.1 400", []]);
});

describe("connections", () => {
  it("to the application are reused only while fresh and quiet", async () => {
    const { app, waker, client, server } = await through(GET);
    const answerAndAsk = async (peer, pause) => {
      const answered = waker.deliveries.length;
      peer.send(OK);
      await waker.delivery(answered);
      await pause();
      client.send(post(`n${answered}`));
    };
    await answerAndAsk(server, () => {});
    await server.receives("n0");
    await answerAndAsk(server, () => sleep(1000));
    const second = await app.peer(1);
    await second.receives("n1");
    await answerAndAsk(second, () => second.send(OK) && until(() => second.socket.readableEnded));
    await (await app.peer(2)).receives("n2");
    expect(client.text).toBe(OK.repeat(3));
  });

  it.each([
    [NAME, "done"],
    [undefined, "done"],
    ["other.example", "notSent"],
  ])("with TLS to the name %s end as %s", async (serverName, kind) => {
    const server = createHttpsServer(CERTIFICATE, (incoming, response) =>
      response.end(`${incoming.socket.servername}`),
    );
    const waker = await proxy("http1", await start(server, { serverName }), { tls: true });
    const client = dial(waker, GET, { tls: true });
    expect((await waker.delivery()).kind).toBe(kind);
    if (kind === "done") await client.receives(`\r\n\r\n${serverName ?? false}`);
  });

  it.each([
    [true, "HTTP"],
    [false, "HTTPS"],
  ])("with and without TLS share a port when tls is %s and the check is %s", async (tls, healthCheck) => {
    const waker = await proxy("http1", await httpApp((_, response) => response.end("ok")), { tls, healthCheck });
    await Promise.all([true, false].map((tls) => dial(waker, GET, { tls }).receives("\r\n\r\nok")));
  });

  it("close when idle or answered after close(), and at once after destroy()", async () => {
    const waker = await proxy("http1");
    const clients = [];
    for (const index of [0, 1, 2]) {
      clients.push(dial(waker, GET));
      await waker.exchange(index);
    }
    waker.exchanges[0].reply(BUSY);
    await clients[0].receives("503");
    waker.close();
    await clients[0].closed;
    waker.exchanges[1].reply(BUSY);
    await clients[1].closed;
    expect([clients[1].text.includes("Connection: close"), waker.exchanges[2].closed]).toEqual([true, false]);
    waker.destroy();
    await Promise.all([clients[2].closed, until(() => waker.exchanges[2].closed)]);
  });

  it("can use a self-signed certificate, which is made once", async () => {
    const network = socketNetwork({ host: HOST, certificate: selfSignedCertificate });
    const protocol = { kind: "http1", tls: true, proxyProtocol: false, healthCheck: "HTTPS" };
    const listener = await network.listen(0, protocol, { serve: (exchange) => exchange.reply(BUSY) });
    await dial(listener, GET, { tls: true }).receives("503");
    await expect(network.listen(listener.port, protocol, {})).rejects.toThrow("EADDRINUSE");
    listener.destroy();
    expect(selfSignedCertificate()).toBe(selfSignedCertificate());
  });
});
