import { once } from "node:events";
import { Agent, request } from "node:http";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { dialHttp2, HOST, http2App, httpApp, proxy } from "./support.ts";

const text = (characters, maxLength) => fc.string({ unit: fc.constantFrom(...characters), maxLength });
const VISIBLE = Array.from({ length: 94 }, (_, i) => String.fromCharCode(33 + i));
const value = text([...VISIBLE, ..." \t\x80\xa0\xc3\xe9\xff"], 20).map((each) => `<${each}>`);
const name = fc.constantFrom("X-A", "x-a", "X-b", "Cookie", "cookie", "Set-Cookie", "Accept", "constructor", "a_b.c");
const fields = fc.array(fc.tuple(name, value), { maxLength: 8 });
const chunk = fc.oneof(
  { weight: 9, arbitrary: fc.uint8Array({ minLength: 1, maxLength: 40 }).map((bytes) => Buffer.from(bytes)) },
  {
    weight: 1,
    arbitrary: fc.tuple(fc.integer({ min: 1, max: 100_000 }), value).map(([size, fill]) => Buffer.alloc(size, fill)),
  },
);
const message = fc.record({
  headers: fields,
  chunks: fc.array(chunk, { maxLength: 3 }),
  trailers: fields,
  sized: fc.boolean(),
});
const exchange = fc.record({
  method: fc.constantFrom("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND"),
  path: text(VISIBLE, 30).map((each) => `/${each}`),
  sent: message,
  status: fc.constantFrom(200, 201, 204, 206, 302, 304, 404, 418, 500, 503, 599),
  statusText: value,
  answer: message,
});

async function bodyOf(stream) {
  const chunks = [];
  await once(
    stream.on("data", (each) => chunks.push(each)),
    "end",
  );
  return Buffer.concat(chunks).toString("latin1");
}

async function expectNoDifference(kind, app, clientFor, state) {
  const [direct, proxied] = [clientFor(app), clientFor(await proxy(kind, app))];
  const property = fc.asyncProperty(exchange, async (example) => {
    state.example = example;
    const expected = [await direct(example), state.received];
    state.received = undefined;
    expect([await proxied(example), state.received]).toEqual(expected);
  });
  await fc.assert(property, { seed: 14, numRuns: 100 });
}

it("HTTP/1.1 is the same direct and through the proxy", async () => {
  const state = {};
  const headersOf = ({ headers, chunks, sized }) => [
    ...headers.flat(),
    ...(sized ? ["Content-Length", `${Buffer.concat(chunks).length}`] : ["Transfer-Encoding", "chunked"]),
  ];
  const write = (outgoing, { chunks, trailers }) => {
    for (const each of chunks) outgoing.write(each);
    outgoing.addTrailers(trailers);
    outgoing.end();
  };
  const read = async (incoming) => ({
    line: [incoming.method, incoming.url, incoming.statusCode, incoming.statusMessage],
    headers: incoming.rawHeaders.filter((_, i, raw) => !/^(connection|keep-alive)$/i.test(raw[i - (i % 2)])),
    body: await bodyOf(incoming),
    trailers: incoming.rawTrailers,
  });
  const app = await httpApp(async (incoming, response) => {
    const { status, statusText, answer } = state.example;
    state.received = await read(incoming);
    response.sendDate = false;
    write(response.writeHead(status, statusText, headersOf(answer)), answer);
  });
  const agent = new Agent({ keepAlive: true });
  onTestFinished(() => agent.destroy());
  const clientFor =
    ({ port }) =>
    async ({ method, path, sent }) => {
      const outgoing = request({ host: HOST, port, agent, method, path, headers: ["Host", "a", ...headersOf(sent)] });
      write(outgoing, sent);
      return read((await once(outgoing, "response"))[0]);
    };
  await expectNoDifference("http1", app, clientFor, state);
});

it("HTTP/2 is the same direct and through the proxy", async () => {
  const state = {};
  const optionsOf = ({ chunks, sized }) => ({
    endStream: sized && chunks.length === 0,
    waitForTrailers: !sized,
    sendDate: false,
  });
  const write = (stream, { chunks, trailers }) => {
    if (stream.writableEnded) return;
    stream.on("wantTrailers", () => stream.sendTrailers(Object.fromEntries(trailers)));
    for (const each of chunks) stream.write(each);
    stream.end();
  };
  const read = async (stream) => {
    const seen = {};
    for (const event of ["response", "trailers"]) stream.on(event, (_, flags, raw) => (seen[event] = [flags, raw]));
    return Object.assign(seen, { body: await bodyOf(stream) });
  };
  const app = await http2App(async (stream, _, raw) => {
    const { status, answer } = state.example;
    state.received = [raw, stream.endAfterHeaders, await read(stream)];
    const bodiless = state.example.method === "HEAD" || status === 204 || status === 304;
    stream.respond(
      { ":status": status, ...Object.fromEntries(answer.headers) },
      optionsOf(bodiless ? { chunks: [], sized: true } : answer),
    );
    write(stream, answer);
  });
  const clientFor = (to) => {
    const session = dialHttp2(to);
    return ({ method, path, sent }) => {
      const headers = { ":method": method, ":path": path, ":authority": "a", ...Object.fromEntries(sent.headers) };
      const stream = session.request(headers, optionsOf(sent));
      write(stream, sent);
      return read(stream);
    };
  };
  await expectNoDifference("http2", app, clientFor, state);
});
