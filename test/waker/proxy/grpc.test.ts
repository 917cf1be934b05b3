import { once } from "node:events";
import { promisify } from "node:util";
import { credentials, Metadata, makeGenericClientConstructor, Server, ServerCredentials, status } from "@grpc/grpc-js";
import { describe, expect, it, onTestFinished } from "vitest";
import { CERTIFICATE, dialHttp2, HOST, NAME, proxy, until } from "./support.ts";

const method = (name, requestStream, responseStream) => ({
  path: `/test.Echo/${name}`,
  requestStream,
  responseStream,
  requestSerialize: Buffer.from,
  responseSerialize: Buffer.from,
  requestDeserialize: String,
  responseDeserialize: String,
});
const SERVICE = {
  unary: method("Unary", false, false),
  upload: method("Upload", true, false),
  download: method("Download", false, true),
  chat: method("Chat", true, true),
};

async function echoThroughProxy(tls) {
  const calls = [];
  const server = new Server();
  server.addService(SERVICE, {
    unary: (call, done) =>
      call.request === "fail"
        ? done({ code: status.NOT_FOUND, details: "né" })
        : done(null, call.request, call.metadata),
    upload: (call, done) => {
      let text = "";
      call.on("data", (message) => (text += message)).on("end", () => done(null, text));
    },
    download: (call) => {
      for (const letter of call.request) call.write(letter);
      call.end();
    },
    chat: (call) => calls.push(call.on("data", (message) => call.write(message)).on("end", () => call.end())),
  });
  const [cert, key] = [Buffer.from(CERTIFICATE.cert), Buffer.from(CERTIFICATE.key)];
  const port = await promisify(server.bindAsync.bind(server))(
    `${HOST}:0`,
    tls
      ? ServerCredentials.createSsl(null, [{ cert_chain: cert, private_key: key }])
      : ServerCredentials.createInsecure(),
  );
  const waker = await proxy("grpc", { host: HOST, port, tls: tls ? { serverName: NAME } : undefined }, { tls });
  const Client = makeGenericClientConstructor(SERVICE, "Echo");
  const client = new Client(
    `ipv4:${HOST}:${waker.port}`,
    tls ? credentials.createSsl(cert) : credentials.createInsecure(),
    {
      "grpc.ssl_target_name_override": NAME,
      "grpc.enable_http_proxy": 0,
    },
  );
  onTestFinished(() => {
    client.close();
    server.forceShutdown();
  });
  return { client, calls, waker };
}

describe.each([false, true])("gRPC with tls %s", (tls) => {
  it("passes all four kinds of call, their trailers and their errors", async () => {
    const { client, waker } = await echoThroughProxy(tls);
    const metadata = new Metadata();
    metadata.add("id-bin", Buffer.from([0, 255]));
    const [{ code, metadata: trailers }] = await once(
      client.unary("x".repeat(1_000_000), metadata, () => {}),
      "status",
    );
    expect([code, trailers.get("id-bin")]).toEqual([status.OK, [Buffer.from([0, 255])]]);
    await expect(promisify(client.unary.bind(client))("fail")).rejects.toMatchObject({
      code: status.NOT_FOUND,
      details: "né",
    });
    const uploaded = await new Promise((resolve) => {
      const call = client.upload((error, text) => resolve(error ?? text));
      call.write("a");
      call.end("b");
    });
    expect([uploaded, await client.download("abc").toArray()]).toEqual(["ab", ["a", "b", "c"]]);
    const chat = client.chat();
    for (const message of ["one", "two"]) {
      chat.write(message);
      expect(await once(chat, "data")).toEqual([message]);
    }
    expect((await once(chat.end(), "status"))[0].code).toBe(status.OK);
    await waker.delivery(4);
    expect(waker.exchanges.filter(({ closed }) => closed)).toEqual([]);
  });

  it("passes on a cancellation, and a status that ends a call early", async () => {
    const { client, calls, waker } = await echoThroughProxy(tls);
    const cancelled = client.chat().on("error", () => {});
    await until(() => calls[0]);
    cancelled.cancel();
    await until(() => calls[0].cancelled);
    const ended = client.chat();
    ended.write("one");
    await once(ended, "data");
    calls[1].emit("error", { code: status.ABORTED });
    expect((await once(ended, "error"))[0].code).toBe(status.ABORTED);
    await waker.delivery(1);
  });
});

it("the reply to a health check is trailers-only", async () => {
  const waker = await proxy("grpc");
  const check = dialHttp2(waker).request({ ":method": "POST", ":path": "/AWS.ALB/healthcheck" }).end("\0\0\0\0\0");
  const headers = { "content-type": "application/grpc", "grpc-status": "12" };
  (await waker.exchange()).reply({ status: 200, headers, body: "" });
  const [, flags, raw] = await once(check, "response");
  expect([flags & 1, raw]).toEqual([1, [":status", "200", ...Object.entries(headers).flat()]]);
});
