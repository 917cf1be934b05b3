import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Metadata, Server, ServerCredentials, status } from "@grpc/grpc-js";
import { describe, expect, inject, it, onTestFinished } from "vitest";
import { CHROMIUM, withChromium } from "../console/support.ts";
import { program } from "../support/program.ts";
import { HOST, until } from "./proxy/support.ts";
import { recordingApp, sleeper, WAYS, webSocketApp } from "./support.ts";

const [CURL, GRPCURL] = [program("curl"), program("grpcurl")];
const PROTO = `syntax = "proto3";
message Text { string text = 1; }
service Echo { rpc Chat(stream Text) returns (stream Text); rpc Fail(Text) returns (Text); }`;

/** Without the environment, in which a proxy may be set. */
function run(path, args, input) {
  const running = promisify(execFile)(path, args, { env: {}, encoding: "latin1", maxBuffer: 2 ** 24 });
  running.child.stdin.end(input);
  return running.catch((error) => error);
}

async function grpcApp() {
  const same = (bytes) => bytes;
  const method = (name, streams) => ({
    ...{ path: `/Echo/${name}`, requestStream: streams, responseStream: streams },
    ...{ requestDeserialize: same, responseSerialize: same },
  });
  const server = new Server();
  server.addService(
    { chat: method("Chat", true), fail: method("Fail", false) },
    {
      chat(call) {
        const trailers = new Metadata();
        trailers.set("from", call.metadata.get("x-ebb-spilled-from")[0] ?? "here");
        call.on("data", (message) => call.write(message)).on("end", () => call.end(trailers));
      },
      fail: (_call, done) => done({ code: status.NOT_FOUND, details: "no such text" }),
    },
  );
  onTestFinished(() => server.forceShutdown());
  return { port: await promisify(server.bindAsync.bind(server))(`${HOST}:0`, ServerCredentials.createInsecure()) };
}

it.skipIf(!CURL).each(WAYS)("curl's upload is %s", async (way) => {
  const app = await recordingApp((_, response, body) => response.end(body));
  const service = await sleeper(way, { app });
  const body = Buffer.alloc(2_000_000, "ÿ\0a", "latin1");
  // It offers h2c, and at this size it waits for 100 Continue.
  const { stdout } = await service.served(
    run(CURL, ["-q", "-fsS", "--http2", "--data-binary", "@-", service.url], body),
  );
  expect([stdout === body.toString("latin1"), "x-ebb-spilled-from" in app.received[0].headers]).toEqual([
    true,
    way === "spilled",
  ]);
});

it.skipIf(!GRPCURL).each(WAYS)("grpcurl's calls are %s, with their trailers and errors", async (way) => {
  const service = await sleeper(way, { app: await grpcApp(), services: { protocol: "grpc" } });
  writeFileSync(join(inject("scratch"), "echo.proto"), PROTO);
  const flags = ["-plaintext", "-v", "-import-path", inject("scratch"), "-proto", "echo.proto", "-d", "@"];
  const call = (name, input) => run(GRPCURL, [...flags, `${HOST}:${service.port}`, `Echo/${name}`], input);
  const calls = Promise.all([call("Chat", '{"text":"one"} {"text":"two"}'), call("Fail", "{}")]);
  await until(() => service.held() === (way === "held" ? 2 : 0));
  const [chat, fail] = await service.served(calls);
  const from = way === "held" ? "here" : "eu-west-1";
  expect(chat.stdout).toMatch(new RegExp(`"one".*"two".*trailers received:\\nfrom: ${from}\\n`, "s"));
  expect(fail.stderr).toMatch(/Code: NotFound\s+Message: no such text/);
});

describe.skipIf(!CHROMIUM)("Chromium", () => {
  const open = withChromium();

  it.each(WAYS)("has a WebSocket %s", async (way) => {
    const app = await webSocketApp();
    const service = await sleeper(way, { app });
    // From another server, so that the WebSocket is the service's first request.
    const page = await open(`http://${HOST}:${app.port}/`);
    const echoed = page.evaluate(
      (url) =>
        new Promise((resolve, reject) => {
          const socket = new globalThis.WebSocket(url);
          socket.onopen = () => socket.send("héllo");
          socket.onmessage = ({ data }) => resolve(data);
          socket.onclose = reject;
        }),
      `ws://${HOST}:${service.port}/`,
    );
    expect(await service.served(echoed)).toBe("héllo");
    const { headers } = app.received.find((each) => each.headers.upgrade);
    expect([headers["x-ebb-spilled-from"], service.workload.service.desiredCount]).toEqual(
      way === "held" ? [undefined, 2] : ["eu-west-1", 0],
    );
  });
});
