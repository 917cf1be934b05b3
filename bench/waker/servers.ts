// The processes that the benchmark compares, each on one core. The application and the clients share the other.

import { type ChildProcess, execFileSync, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { build } from "esbuild";
import { generate } from "selfsigned";
import { packagePath } from "../../infra/common/package.ts";
import { PARTS } from "../../scripts/build/parts.ts";
import { scratchFolder } from "../support/measure.ts";
import { LOOPBACK } from "./lone-waker.ts";
import type { TaskSettings } from "./task.ts";

export const NAME = "shop.example.test";
// Linux counts a process's time in hundredths of a second.
const TICK_MS = 10;

const folder = scratchFolder();
const { locateBundle } = await import(new URL("../../test/support/fetch-programs.ts", import.meta.url).href);
const programs: Record<"caddy" | "nginx" | "node", string> = {
  ...locateBundle("proxies", { programs: ["caddy", "nginx"], packages: ["caddy", "nginx"] }),
  ...locateBundle("node24", { programs: ["node"], packages: ["nodejs=24"], pathWillDo: false }),
};
const pems = await generate([{ name: "commonName", value: NAME }], {
  algorithm: "sha256",
  extensions: [{ name: "subjectAltName", altNames: [{ type: 2, value: NAME }] }],
});
const [certFile, keyFile] = [scratchFile("cert.pem", pems.cert), scratchFile("key.pem", pems.private)];

function allowedCores(): string[] {
  const ranges = /Cpus_allowed_list:\s*(\S+)/.exec(readFileSync("/proc/self/status", "utf8"))?.[1] ?? "";
  return ranges.split(",").flatMap((range) => {
    const [from = 0, to = from] = range.split("-").map(Number);
    return Array.from({ length: to - from + 1 }, (_, index) => String(from + index));
  });
}

const [PROXY_CORE = "0", ...OTHER_CORES] = allowedCores();

/** What this process starts later stays on those cores too, unless it is a proxy. */
export function leaveOneCore(): void {
  if (OTHER_CORES.length === 0) throw new Error("The benchmark needs two cores.");
  execFileSync("taskset", ["-a", "-pc", OTHER_CORES.join(), String(process.pid)]);
}

export function versions(): string {
  const of = (path: string, flag: string): string | undefined =>
    /\d+\.\d+\.\d+/.exec(execFileSync("sh", ["-c", '"$0" "$1" 2>&1', path, flag], { encoding: "utf8" }))?.[0];
  return `the waker on Node ${of(programs.node, "-v")}, Caddy ${of(programs.caddy, "version")} and nginx ${of(programs.nginx, "-v")}`;
}

function scratchFile(name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

/** A server's ports: for requests that go on to a task in plain HTTP, and to a cover in TLS. */
export interface Ports {
  task: number;
  spill: number;
}

export class Server<Named = Ports> {
  ports!: Named;
  readonly child: ChildProcess;

  constructor(cores: string, command: string[], options: SpawnOptions = {}) {
    this.child = spawn("taskset", ["-c", cores, ...command], { stdio: ["ignore", "ignore", "inherit"], ...options });
    this.child.unref();
    process.prependOnceListener("exit", () => this.stop());
  }

  get cpuMs(): number {
    const fields = readFileSync(`/proc/${this.child.pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
    return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
  }

  /** The most that has been resident. */
  get peakMb(): number {
    const kib = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${this.child.pid}/status`, "utf8"))?.[1];
    return Math.round((Number(kib) * 1024) / 1e6);
  }

  stop(): void {
    this.child.kill("SIGKILL");
  }
}

async function freePorts(): Promise<Ports> {
  const servers = [createServer().listen(0, LOOPBACK), createServer().listen(0, LOOPBACK)];
  await Promise.all(servers.map((server) => once(server, "listening")));
  const [task = 0, spill = 0] = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return { task, spill };
}

async function listening(server: Server, ports: Ports): Promise<Server> {
  server.ports = ports;
  for (const port of Object.values(ports)) {
    for (let up = false; !up; await pause(50)) {
      if (server.child.exitCode !== null) throw new Error(`${server.child.spawnargs.join(" ")} has ended.`);
      const socket = connect(port, LOOPBACK);
      up = await once(socket, "connect").then(Boolean, () => false);
      socket.destroy();
    }
  }
  return server;
}

function nginx(name: string, cores: string, servers: string): Server {
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${folder};`);
  // As root it would look for the group nobody, which Debian lacks.
  const user = process.getuid?.() === 0 ? "user root;" : "";
  const config = `${user} daemon off; master_process off; pid ${folder}/${name}.pid;
    events { worker_connections 16000; }
    http { access_log off; keepalive_requests 1000000000; ${paths.join(" ")} ${servers} }`;
  return new Server(cores, [programs.nginx, "-e", "stderr", "-c", scratchFile(`${name}.conf`, config)]);
}

/** It answers every request with 1 KiB. */
export async function startApplication(): Promise<Server> {
  const ports = await freePorts();
  const server = `server {
    listen ${LOOPBACK}:${ports.task} backlog=16384; listen ${LOOPBACK}:${ports.spill} ssl;
    ssl_certificate ${certFile}; ssl_certificate_key ${keyFile};
    location / { return 200 "${"a".repeat(1024)}"; } }`;
  return listening(nginx("application", OTHER_CORES.join(), server), ports);
}

export async function startNginx(app: Ports): Promise<Server> {
  const ports = await freePorts();
  const proxy = (path: keyof Ports, scheme: string): string => `
    upstream ${path} { server ${LOOPBACK}:${app[path]}; keepalive 256; keepalive_requests 1000000000; }
    server { listen ${LOOPBACK}:${ports[path]}; location / { proxy_pass ${scheme}://${path}; } }`;
  const common = `proxy_http_version 1.1; proxy_set_header Connection "";
    proxy_ssl_verify on; proxy_ssl_name ${NAME}; proxy_ssl_trusted_certificate ${certFile};`;
  return listening(nginx("nginx", PROXY_CORE, common + proxy("task", "http") + proxy("spill", "https")), ports);
}

export async function startCaddy(app: Ports): Promise<Server> {
  const ports = await freePorts();
  const proxy = (path: keyof Ports, tls?: object): object => {
    // By default it keeps too few connections for this load, and would spend its time opening more.
    const transport = { protocol: "http", tls, compression: false, keep_alive: { max_idle_conns_per_host: 256 } };
    const handler = { handler: "reverse_proxy", upstreams: [{ dial: `${LOOPBACK}:${app[path]}` }], transport };
    return {
      listen: [`${LOOPBACK}:${ports[path]}`],
      automatic_https: { disable: true },
      routes: [{ handle: [handler] }],
    };
  };
  const tls = { server_name: NAME, ca: { provider: "file", pem_files: [certFile] } };
  const config = {
    admin: { disabled: true, config: { persist: false } },
    logging: { logs: { default: { writer: { output: "discard" } } } },
    apps: { http: { servers: { task: proxy("task"), spill: proxy("spill", tls) } } },
  };
  const command = [programs.caddy, "run", "--config", scratchFile("caddy.json", JSON.stringify(config))];
  return listening(
    new Server(PROXY_CORE, command, { env: { PATH: process.env.PATH, HOME: folder }, stdio: "ignore" }),
    ports,
  );
}

export class WakerServer<Service extends string> extends Server<Record<Service, number>> {
  /** Gives services a healthy task. Returns how many requests the waker has open. */
  async tell(tasks: TaskSettings["tasks"] = {}): Promise<number> {
    this.child.send(tasks);
    return (await once(this.child, "message"))[0];
  }
}

/** Bundled, and with Node's flags, as in the waker's image. */
export async function startWaker<Service extends string>(
  settings: TaskSettings & { routes: Record<Service, unknown> },
): Promise<WakerServer<Service>> {
  const entryPoints = { index: packagePath("bench/waker/task.ts") };
  await build({ ...PARTS.waker, entryPoints, outdir: folder, logLevel: "error" });
  const flags = readFileSync(packagePath("handlers/images/waker/Dockerfile"), "utf8").match(/(?<=")--[^"]+/g) ?? [];
  const command = [programs.node, ...flags, join(folder, "index.mjs")];
  const server = new WakerServer<Service>(PROXY_CORE, command, { stdio: ["ignore", "inherit", "inherit", "ipc"] });
  server.child.send({ ...settings, ca: pems.cert });
  [server.ports] = await once(server.child, "message");
  return server;
}
