import { once } from "node:events";
import { connect } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { describe, expect, it } from "vitest";
import {
  CERTIFICATE,
  count,
  dial,
  FLOOD_BYTES,
  flood,
  HOST,
  NAME,
  proxy,
  refusing,
  scriptedApp,
  start,
  tcpApp,
  until,
} from "./support.ts";

const PROXY = "\r\n\r\n\0\r\nQUIT\n\x21\x11\x00\x0c\x7f\0\0\x01\x7f\0\0\x01\x30\x39\x00\x50";
const CHECK = "GET /health HTTP/1.1\r\nHost: a\r\nUser-Agent: ELB-HealthChecker/2.0\r\n\r\n";

describe("a TCP connection", () => {
  it("that half-closes while held still gets its answer, also after a failed attempt", async () => {
    const [waker, app] = [await proxy("tcp", undefined, { proxyProtocol: true }), await scriptedApp()];
    const client = dial(waker, `${PROXY}\xff\x00`, { allowHalfOpen: true });
    client.socket.end();
    const exchange = await waker.exchange();
    expect([exchange.head, (await exchange.forward(await refusing(), {})).kind]).toEqual([undefined, "notSent"]);
    const delivery = exchange.forward(app, {});
    const server = await app.peer();
    await until(() => server.socket.readableEnded);
    server.socket.end("answer");
    await client.closed;
    expect([server.text, client.text, client.error]).toEqual([`${PROXY}\xff\x00`, "answer", undefined]);
    expect([await delivery, exchange.closed]).toEqual([{ kind: "done" }, false]);
  });

  it("that stays silent is an exchange, which its client can leave", async () => {
    const [waker, app] = [await proxy("tcp"), await scriptedApp()];
    const clients = [dial(waker, "", { allowHalfOpen: true }), dial(waker, "", { allowHalfOpen: true })];
    await waker.exchange(1);
    clients[1].socket.end();
    await until(() => waker.exchanges.some(({ closed }) => closed));
    void waker.exchanges.find(({ closed }) => !closed).forward(app, {});
    const server = await app.peer();
    server.socket.end("220 hello");
    await until(() => clients[0].socket.readableEnded);
    clients[0].send("QUIT");
    await server.receives("QUIT");
    expect([clients[0].text, waker.connected]).toEqual(["220 hello", 0]);
  });

  it("is slowed by its reader", async () => {
    const sockets = [];
    const waker = await proxy("tcp", await tcpApp((socket) => sockets.push(socket)));
    const client = connect(waker.port, HOST).on("error", () => {});
    const sent = await flood(client);
    const server = await until(() => sockets[0]);
    const answered = await flood(server);
    expect(await Promise.all([count(server.end()), count(client.end())])).toEqual([sent, answered]);
    expect(Math.max(sent, answered)).toBeLessThan(FLOOD_BYTES);
  });

  it.each(["client", "server"])("passes on a reset by the %s", async (side) => {
    const app = await scriptedApp();
    const waker = await proxy("tcp", app);
    const ends = { client: dial(waker, "a"), server: await app.peer() };
    await ends.server.receives("a");
    ends[side].socket.resetAndDestroy();
    await Promise.all([ends.client.closed, ends.server.closed, waker.delivery()]);
    expect(ends[side === "client" ? "server" : "client"].error).toBe("ECONNRESET");
  });

  it.each([false, true])("is reset by a reply, with tls %s", async (tls) => {
    const waker = await proxy("tcp", undefined, { tls });
    const client = dial(waker, "a", { tls });
    let tickets = 0;
    client.socket.on("session", () => tickets++);
    const exchange = await waker.exchange();
    // libuv reports a RST that comes together with data as a clean end, and a TLS 1.3 server sends two tickets.
    await until(() => !tls || tickets === 2);
    exchange.reply({ status: 503, headers: {}, body: "no" });
    await client.closed;
    expect([client.text, client.error]).toEqual(["", "ECONNRESET"]);
  });

  it("is decrypted and encrypted again", async () => {
    const server = createTlsServer({ ...CERTIFICATE, allowHalfOpen: true });
    server.on(
      "secureConnection",
      (socket) => void count(socket).then((bytes) => socket.end(`${bytes} to ${socket.servername}`)),
    );
    const waker = await proxy("tcp", await start(server, { serverName: NAME }), { tls: true });
    const client = dial(waker, "abc", { tls: true, allowHalfOpen: true });
    client.socket.end();
    await Promise.all([client.receives(`3 to ${NAME}`), waker.delivery()]);
  });
});

describe("a health check", () => {
  it.each([
    ["end", "", {}],
    ["resetAndDestroy", "", {}],
    ["end", PROXY, { proxyProtocol: true }],
    ["end", "", { tls: true }],
  ])("that closes by %s after %j, on %j, is no exchange", async (how, text, protocol) => {
    const waker = await proxy("tcp", undefined, protocol);
    const { socket } = dial(waker, text);
    await once(socket, "connect");
    socket[how]();
    await until(() => waker.connected);
    expect([waker.connected, waker.exchanges]).toEqual([1, []]);
  });

  it.each([
    ["", {}],
    [PROXY, { proxyProtocol: true }],
    ["", { tls: true }],
  ])("by HTTP after %j, on %j, is an HTTP exchange", async (prefix, protocol) => {
    const waker = await proxy("tcp", undefined, { ...protocol, healthCheck: "HTTP" });
    const client = dial(waker);
    for (const byte of prefix + CHECK)
      await new Promise((resolve) => client.socket.write(byte, "latin1", () => setImmediate(resolve)));
    const exchange = await waker.exchange();
    exchange.reply({ status: 200, headers: {}, body: "" });
    await client.closed;
    expect([exchange.head.target, client.text.slice(0, 15)]).toEqual(["/health", "HTTP/1.1 200 OK"]);
  });

  it("by HTTP is not confused with another GET", async () => {
    const app = await scriptedApp();
    const sent = CHECK.replace("ELB-HealthChecker/2.0", "curl");
    dial(await proxy("tcp", app, { healthCheck: "HTTP" }), sent);
    await (await app.peer()).receives(sent);
  });
});
