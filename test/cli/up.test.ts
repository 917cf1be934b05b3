import { describe, expect, it } from "vitest";
import { serviceOptions } from "../../cli/up/service-options.ts";
import { claim, spoke } from "../support/world.ts";
import { refusing } from "../waker/proxy/support.ts";
import { recordingApp } from "../waker/support.ts";
import { ebbUp, eventually, scratch } from "./support.ts";

const spilling = (spec) =>
  claim({
    spokes: [spoke("eu-west-1", { spillTo: ["us-east-1"] }), spoke("us-east-1")],
    sleep: { after: "1m" },
    spill: { belowRequestsPerMinute: 500 },
    ...spec,
  });

describe("ebb up", () => {
  it("starts asleep, wakes for a request, and stops cleanly", async () => {
    const up = await ebbUp(
      "--claim",
      scratch()("claim.yaml", claim({ sleep: { after: "2d" } })),
      "--start-asleep",
      "--speed",
      "100",
    );
    expect(up.lines[0]).toEqual({
      console: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+\/$/),
      endpoints: [{ claim: "shop/web", spoke: "eu-west-1", url: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/) }],
      target: expect.stringMatching(/^\d+$/),
    });
    const body = Buffer.from([0, 159, 255]);
    const response = await fetch(`${up.lines[0].endpoints[0].url}/echo`, { method: "POST", body });
    expect([response.status, response.headers.get("x-served-by"), Buffer.from(await response.arrayBuffer())]).toEqual([
      200,
      "eu-west-1",
      body,
    ]);
    await eventually(() => up.lines.some(({ to }) => to === "Awake"));
    expect(up.lines[1]).toMatchObject({ from: "Asleep", to: "Waking", reason: "Demand" });
    expect(await up.stop()).toEqual([0, null]);
  });

  it("spills, survives a bad edit and follows a good one", async () => {
    const file = scratch();
    const up = await ebbUp("--claim", file("claim.yaml", spilling()), "--start-asleep", "--speed", "200");
    const [{ url }] = up.lines[0].endpoints;
    const servedBy = async () => (await fetch(url)).text();
    expect(await servedBy()).toBe("web, served by us-east-1\n");

    file("claim.yaml", { ...spilling(), kind: "Claim" });
    await eventually(() => up.stderr.includes("claim.yaml:3: kind"));
    file("claim.yaml", spilling({ mode: "Paused" }));
    await eventually(async () => (await servedBy()).includes("eu-west-1"));

    file(
      "claim.yaml",
      `${JSON.stringify(spilling())}\n---\n${JSON.stringify(claim({ spokes: [spoke("eu-west-1", { service: "api" })] }, { name: "api" }))}`,
    );
    await eventually(() => up.lines.some(({ endpoints }) => endpoints?.length === 3));
    await eventually(() => up.lines.some((entry) => entry.claim === "shop/api" && entry.to === "Asleep"));
  });

  it("puts the user's own server behind the tasks, and gives it real time to answer at any speed", async () => {
    // The simulated idle timeout passes five times over.
    const app = await recordingApp((_, response, body) => setTimeout(() => response.end(body), 300));
    const file = scratch()("claim.yaml", claim());
    const up = await ebbUp(
      "--claim",
      file,
      "--start-asleep",
      "--speed",
      "2000",
      "--app",
      `http://localhost:${app.port}/`,
    );
    const response = await fetch(`${up.lines[0].endpoints[0].url}/a?b`, { method: "POST", body: "hello" });
    expect([response.status, await response.text(), app.received[0].url]).toEqual([200, "hello", "/a?b"]);
    expect(await up.stop()).toEqual([0, null]);
  });

  it("says so when the user's server fails its handshake", async () => {
    const app = `https://127.0.0.1:${(await recordingApp()).port}`;
    const up = await ebbUp("--claim", scratch()("claim.yaml", claim()), "--app", app);
    expect((await fetch(up.lines[0].endpoints[0].url)).status).toBe(502);
    await eventually(() => up.stderr.includes(`Your server at ${app}/ took no connection`));
  });
});

describe("the flags of ebb up", () => {
  const parse = (flags) => serviceOptions({ capacity: "fargate", ...flags });

  it("choose the load balancer, and an idle timeout that outlasts a wake", async () => {
    const { port } = await recordingApp();
    const flags = [
      { capacity: "ec2" },
      { app: `tcp://127.0.0.1:${port}` },
      { app: `https://127.0.0.1:${port}`, protocol: "grpc", idleTimeout: "60s" },
    ];
    expect(await Promise.all(flags.map(parse))).toMatchObject([
      { services: { protocol: "http1", idleTimeout: "6m" }, app: undefined },
      { services: { loadBalancer: "nlb" }, app: { port, tls: false } },
      { services: { protocol: "grpc", idleTimeout: "60s" }, app: { port, tls: true } },
    ]);
  });

  it.each([
    [{ app: "localhost:3000" }, "is not a server's URL"],
    [{ app: "tcp://127.0.0.1" }, "is not a server's URL"],
    [{ app: "http://app.invalid" }, "is not on loopback"],
    [{ app: "http://127.0.0.1.invalid" }, "is not on loopback"],
    [{ protocol: "grpc" }, "Give your server with --app"],
    [{ protocol: "tcp", idleTimeout: "1m" }, "always 350s"],
    [{ app: "tcp://127.0.0.1:1", protocol: "grpc" }, "needs an http:// or https:// URL"],
    [{ idleTimeout: "60" }, '--idle-timeout: "60" has no unit'],
  ])("refuse %o", async (flags, problem) => {
    await expect(parse(flags)).rejects.toThrow(problem);
  });

  it("refuse a path, and a server that is not there", async () => {
    const app = `http://127.0.0.1:${(await refusing()).port}`;
    await expect(parse({ app: `${app}/api` })).rejects.toThrow(`so write ${app}.`);
    await expect(parse({ app })).rejects.toThrow("Start your server first.");
  });
});
