import { execFile, execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, inject, it, onTestFinished } from "vitest";
import { parseAllDocuments } from "yaml";
import { CHARTS } from "../../infra/hub/versions.ts";
import { FUNCTION_NAME } from "../../shared/platform/definitions.ts";
import { claimsIn, installChart, NAMESPACE } from "../kubernetes/cluster.ts";
import { eventually } from "../kubernetes/eventually.ts";
import { certificate, SERVER_NAME, writeServerCertificates } from "../platform/function-client.ts";
import { freePorts, startKube } from "../support/kube.ts";
import { program } from "../support/program.ts";
import { Buildah } from "./buildah.ts";

const { crane, grpcurl } = inject("slowPrograms");
const folder = mkdtempSync(join(tmpdir(), "ebb-images-"));
const buildah = new Buildah(folder);
afterAll(() => rmSync(folder, { recursive: true }));

/** A folder that the image's user can read. */
function volume(name) {
  const path = join(folder, name);
  mkdirSync(path);
  chmodSync(path, 0o755);
  return path;
}

// Of Crossplane's protocol, only the tag that a function must echo.
const PROTOCOL = `syntax = "proto3";
package apiextensions.fn.proto.v1;
message Meta { string tag = 1; }
message Call { Meta meta = 1; }
service FunctionRunnerService { rpc RunFunction(Call) returns (Call); }`;

describe("the function's image", () => {
  let config = null;
  beforeAll(async () => {
    config = await buildah.build("function");
  });

  it("runs as Crossplane's user, serves a Go client that verifies it in turn, and logs a refusal", async () => {
    expect(config.User).toBe("2000:2000");
    const certificates = volume("certificates");
    const signer = await writeServerCertificates(certificates);
    const settings = { env: { EBB_ADDRESS: "127.0.0.1:0" }, volumes: { "/tls/server": certificates } };
    const { output } = await buildah.run("function", config, settings);
    await eventually(() => output.stdout).toContain("\n");
    const { port } = JSON.parse(output.stdout);

    async function callAs(usage) {
      const { cert, private: key } = await certificate({ signer, usage });
      const files = { cert, key, cacert: signer.cert, proto: PROTOCOL };
      for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
      const flags = [...Object.keys(files).map((name) => `-${name}=${name}`), `-servername=${SERVER_NAME}`];
      const method = "apiextensions.fn.proto.v1.FunctionRunnerService/RunFunction";
      const args = [...flags, '-d={"meta":{"tag":"round"}}', `127.0.0.1:${port}`, method];
      return JSON.parse((await promisify(execFile)(grpcurl, args, { cwd: folder, env: {} })).stdout);
    }
    expect(await callAs("clientAuth")).toEqual({ meta: { tag: "round" } });
    await expect(callAs("serverAuth")).rejects.toThrow();
    await eventually(() => output.stderr).toContain("its certificate is not for client use");
  });

  it("is a valid image, and a package as Crossplane reads one", async () => {
    const archive = await buildah.save("function");
    expect(execFileSync(crane, ["validate", "--tarball", archive], { encoding: "utf8" })).toContain("PASS");
    // Crossplane flattens the layers with crane's library, and takes the first package.yaml in any folder.
    const flat = join(folder, "flat.tar");
    execFileSync(crane, ["export", "-", flat], { input: readFileSync(archive) });
    const tar = (...args) => execFileSync("tar", ["-f", flat, ...args], { encoding: "utf8" });
    const found = tar("-t")
      .split("\n")
      .filter((path) => basename(path) === "package.yaml");
    expect(found).toEqual(["package.yaml"]);
    const objects = parseAllDocuments(tar("-xO", "package.yaml")).map((each) => each.toJS());
    expect(objects).toEqual([
      {
        apiVersion: "meta.pkg.crossplane.io/v1",
        kind: "Function",
        metadata: expect.objectContaining({ name: FUNCTION_NAME }),
        spec: {
          capabilities: ["composition"],
          crossplane: { version: `>=v${Number.parseInt(CHARTS.crossplane.version, 10)}.0.0` },
        },
      },
    ]);
  });
});

it("the bridge's image runs with the chart's settings and rights, becomes ready, and takes up a claim", async () => {
  const config = await buildah.build("bridge");
  const kube = await startKube(program);
  onTestFinished(() => kube.stop());
  const kubeconfig = readFileSync(await installChart(kube), "utf8");
  const { body } = await kube.request("GET", `/apis/apps/v1/namespaces/${NAMESPACE}/deployments/ebb-bridge`);
  const { containers, securityContext } = body.spec.template.spec;
  expect(config.User).toBe(`${securityContext.runAsUser}:${securityContext.runAsGroup}`);

  const access = volume("access");
  writeFileSync(join(access, "ca.crt"), readFileSync(kube.caFile));
  writeFileSync(join(access, "kubeconfig"), kubeconfig.replace(kube.caFile, "/access/ca.crt"));
  const [port] = await freePorts(1);
  const fromChart = Object.fromEntries(containers[0].env.map(({ name, value }) => [name, value]));
  const env = { ...fromChart, KUBECONFIG: "/access/kubeconfig", EBB_HOST: "127.0.0.1", EBB_PORT: port };
  await buildah.run("bridge", config, { env, volumes: { "/access": access } });

  await eventually(async () => (await fetch(`http://127.0.0.1:${port}/readyz`)).status).toBe(200);
  const claims = claimsIn(kube);
  await claims.create("web");
  await eventually(async () => (await claims.get("web")).metadata.finalizers).toEqual(["ebb.dev/restore-services"]);
});

it("the waker's image runs as the task's user, and says what it lacks outside ECS", async () => {
  const config = await buildah.build("waker");
  expect(config.User).toBe("65532:65532");
  const { code, stderr } = await (await buildah.run("waker", config, { env: {}, volumes: {} })).exited;
  expect([code, stderr]).toEqual([2, expect.stringContaining("ECS_CONTAINER_METADATA_URI_V4")]);
});
