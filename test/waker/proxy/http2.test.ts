import { once } from "node:events";
import { constants } from "node:http2";
import { describe, expect, it } from "vitest";
import {
  count,
  dial,
  dialHttp2,
  FLOOD_BYTES,
  flood,
  http2App,
  httpApp,
  NAME,
  proxy,
  refusing,
  tcpApp,
  until,
} from "./support.ts";

const { NGHTTP2_CANCEL, NGHTTP2_ENHANCE_YOUR_CALM, NGHTTP2_INTERNAL_ERROR, NGHTTP2_REFUSED_STREAM } = constants;
const POST = { ":method": "POST", ":path": "/" };
const closing = (stream) => new Promise((resolve) => stream.on("error", () => {}).on("close", resolve));
const echo = (stream) => {
  stream.respond();
  stream.pipe(stream);
};

/** Opens a stream through a proxy, and returns both of its ends. */
async function through(headers, options = {}, forward = {}) {
  const streams = [];
  const app = await http2App((stream, _, raw) => streams.push({ server: stream, raw }));
  const waker = await proxy("http2", app, { forward });
  const session = dialHttp2(waker);
  const client = session.request(headers, options).on("error", () => {});
  return { app, waker, session, client, ...(await until(() => streams[0])) };
}

describe("headers", () => {
  it("keep split cookies and interleaved repeats, and gain only the added one", async () => {
    const sent = { ":path": "/?b=1&a", cookie: "a=1", x: "\xe9", Cookie: "b=2" };
    const { waker, client, server, raw } = await through(sent, {}, { addHeader: ["X-Hop", "1"] });
    expect(raw.slice(8)).toEqual(["cookie", "a=1", "x", "\xe9", "cookie", "b=2", "x-hop", "1"]);
    server.respond({ a: "1", b: "2", A: "3" }, { sendDate: false, endStream: true });
    expect((await once(client, "response")).slice(1)).toEqual([5, [":status", "200", "a", "1", "b", "2", "a", "3"]]);
    const { head } = waker.exchanges[0];
    expect([head.target, head.hasBody, head.header("cookie")]).toEqual(["/?b=1&a", false, "a=1; b=2"]);
    expect([await waker.delivery(), waker.exchanges[0].closed]).toEqual([{ kind: "done" }, false]);
  });

  it("may fill 64 KB", async () => {
    const large = {
      maxHeaderListPairs: 999,
      maxSendHeaderBlockLength: 999_999,
      settings: { maxHeaderListSize: 999_999 },
    };
    const app = await http2App((stream, _, raw) => stream.end(`${raw.length / 2}`), large);
    const headers = Object.fromEntries(Array.from({ length: 500 }, (_, i) => [`h${i}`, "x".repeat(125)]));
    const client = dialHttp2(await proxy("http2", app), large).request(headers);
    expect(`${await client.toArray()}`).toBe("504");
  });

  it("that Node refuses to repeat are joined", async () => {
    // SETTINGS, then HEADERS with END_STREAM on stream 1: status 200, `etag: a`, `etag: b`.
    const frames = ["000000040000000000", "000009010500000001880f1301610f130162"].map((hex) => Buffer.from(hex, "hex"));
    const app = await tcpApp((socket) => {
      socket.write(frames[0]);
      socket.on("data", (chunk) => chunk.includes("~~~~") && socket.write(frames[1]));
    });
    const [headers] = await once(dialHttp2(await proxy("http2", app)).request({ x: "~~~~" }), "response");
    expect(headers.etag).toBe("a, b");
  });

  it("of interim answers come only from the application", async () => {
    const { client, server } = await through({ ...POST, expect: "100-continue" });
    const statuses = [];
    client.on("headers", (headers) => statuses.push(headers[":status"]));
    server.additionalHeaders({ ":status": 103 });
    server.additionalHeaders({ ":status": 100 });
    server.respond();
    await once(client, "response");
    expect(statuses).toEqual([103, 100]);
  });
});

describe("a stream", () => {
  it("is slowed by its reader, in both directions", async () => {
    const { client, server } = await through(POST);
    server.respond();
    const [sent, answered] = await Promise.all([flood(client), flood(server)]);
    const counts = Promise.all([count(server), count(client)]);
    client.end();
    server.end();
    expect(await counts).toEqual([sent, answered]);
    expect(Math.max(sent, answered)).toBeLessThan(FLOOD_BYTES);
  });

  it("is whole for a slow client after the application has gone", async () => {
    const { app, client, server } = await through({ ":path": "/" });
    const { session } = server;
    server.end(Buffer.alloc(400_000));
    await closing(server.resume());
    session.destroy();
    await until(() => [...app.sockets][0].closed);
    expect([await count(client), client.rstCode]).toEqual([400_000, 0]);
  });

  it("stops uploading when the application has answered and wants no more", async () => {
    const { waker, client, server } = await through(POST);
    client.write(Buffer.alloc(1_000_000));
    server.respond({ ":status": 413 });
    server.end("no");
    expect(`${await once(client, "data")}`).toBe("no");
    await until(() => client.closed);
    expect([client.rstCode, await waker.delivery()]).toEqual([0, { kind: "done" }]);
  });

  it.each([NGHTTP2_CANCEL, 0])("that the client resets with %d is cancelled, and never ended", async (code) => {
    const { waker, client, server } = await through(POST, { waitForTrailers: true });
    client.write("half");
    await once(server, "data");
    client.close(code);
    await closing(server);
    expect([server.rstCode, await waker.delivery(), waker.exchanges[0].closed]).toEqual([
      NGHTTP2_CANCEL,
      { kind: "done" },
      true,
    ]);
  });

  it.each([
    ["a reset", NGHTTP2_ENHANCE_YOUR_CALM, ({ server }) => server.close(NGHTTP2_ENHANCE_YOUR_CALM)],
    ["a reset without an error", NGHTTP2_INTERNAL_ERROR, ({ server }) => server.close()],
    ["a lost connection", NGHTTP2_INTERNAL_ERROR, ({ app }) => [...app.sockets][0].resetAndDestroy()],
  ])("is reset after %s in the middle of its answer", async (_, code, fail) => {
    const ends = await through({ ":path": "/" });
    ends.server.respond({}, { waitForTrailers: true });
    ends.server.write("half");
    await once(ends.client, "data");
    fail(ends);
    await closing(ends.client);
    expect([ends.client.rstCode, await ends.waker.delivery()]).toEqual([code, { kind: "done" }]);
  });

  it("is over when the client resets it without an error, with the end of its answer unsent", async () => {
    const app = await http2App((stream) => stream.end("more than the window"));
    const waker = await proxy("http2", app);
    const client = dialHttp2(waker, { settings: { initialWindowSize: 1 } }).request({ ":path": "/" });
    await until(() => client.readableLength > 0);
    client.close();
    expect([await waker.delivery(), waker.exchanges[0].closed]).toEqual([{ kind: "done" }, true]);
  });

  it("does not wait behind others when the application's connection is full", async () => {
    const streams = [];
    const app = await http2App((stream) => streams.push(stream), { settings: { maxConcurrentStreams: 2 } });
    const session = dialHttp2(await proxy("http2", app));
    for (let i = 0; i < 5; i++) session.request(POST).on("error", () => {});
    await until(() => streams.length === 5);
    expect(app.sockets.size).toBe(3);
  });
});

describe("a held stream", () => {
  it("can be sent again after each kind of failure", async () => {
    const waker = await proxy("http2");
    const client = dialHttp2(waker).request(POST).end("body");
    const exchange = await waker.exchange();
    const failures = [
      [await refusing(), "notSent"],
      [await httpApp(() => {}), "notSent"],
      [await http2App((stream) => stream.close(NGHTTP2_REFUSED_STREAM)), "notSent"],
      [await http2App((stream) => stream.on("data", () => stream.session.destroy())), "broken"],
      [await http2App((stream) => stream.respond({ ":status": 503 })), "broken"],
    ];
    for (const [to, kind] of failures) {
      expect(await exchange.forward(to, { declines: (status) => status === 503 })).toMatchObject({ kind });
    }
    const late = await exchange.forward(await http2App(() => {}), { timeoutMs: 300 });
    expect(late.error).toBe("the answer timed out");
    const [answer] = await Promise.all([client.toArray(), exchange.forward(await http2App(echo), {})]);
    expect(`${answer}`).toBe("body");
  });

  it.each([
    ["resets it", ({ client }) => client.close(NGHTTP2_CANCEL)],
    ["hangs up", ({ session }) => session.destroy()],
  ])("is left unread, and is closed when the client %s", async (_, leave) => {
    const waker = await proxy("http2");
    const session = dialHttp2(waker);
    const client = session.request(POST).on("error", () => {});
    expect(await flood(client)).toBeLessThan(FLOOD_BYTES);
    const exchange = await waker.exchange();
    leave({ client, session });
    await new Promise((resolve) => exchange.onClose(resolve));
  });

  it("is still answered after close()", async () => {
    const waker = await proxy("http2");
    const session = dialHttp2(waker);
    const client = session.request({ ":path": "/" });
    const exchange = await waker.exchange();
    waker.close();
    await once(session, "goaway");
    exchange.reply({ status: 503, headers: { "Retry-After": "5", Connection: "close" }, body: "later" });
    const [[headers], body] = await Promise.all([once(client, "response"), client.toArray()]);
    expect([headers[":status"], headers["retry-after"], headers.date, `${body}`]).toEqual([
      503,
      "5",
      undefined,
      "later",
    ]);
  });
});

describe("a port", () => {
  it("refuses CONNECT, and survives bytes that are not HTTP/2", async () => {
    const waker = await proxy("http2");
    await dial(waker, `PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n${"\xff".repeat(99)}`).closed;
    const [headers] = await once(dialHttp2(waker).request({ ":method": "CONNECT", ":authority": "a:1" }), "response");
    expect([headers[":status"], waker.exchanges]).toEqual([400, []]);
  });

  it.each([true, false])("takes HTTP/2 and HTTP/1.1 checks, with tls %s", async (tls) => {
    const app = await http2App((stream, headers) => stream.end(headers[":scheme"]), { tls: { serverName: NAME } });
    const waker = await proxy("http2", undefined, { tls: true, healthCheck: "HTTP" });
    const check = dial(waker, "GET /health HTTP/1.1\r\n\r\n", { tls });
    (await waker.exchange()).reply({ status: 200, headers: {}, body: "" });
    await check.receives("200 OK");
    const client = dialHttp2(waker, { tls }).request({ ":path": "/" });
    const [body] = await Promise.all([client.toArray(), (await waker.exchange(1)).forward(app, {})]);
    expect(`${body}`).toBe("https");
  });
});
