import { execFile } from "node:child_process";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";
import { LOOPBACK } from "./lone-waker.ts";

/** As a browser's request looks behind a load balancer. */
const HEADERS = [
  "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
  "Accept: application/json",
  "Accept-Encoding: gzip, deflate, br",
  `Cookie: session=${"s".repeat(200)}`,
  "X-Forwarded-For: 203.0.113.7",
  "X-Forwarded-Proto: https",
  "X-Forwarded-Port: 443",
  "X-Amzn-Trace-Id: Root=1-67891233-abcdef012345678912345678",
];
const REQUEST = ["GET / HTTP/1.1", "Host: shop.example.test", ...HEADERS, "\r\n"].join("\r\n");

export async function wrk(port: number, seconds: number): Promise<{ requests: number; failed: number }> {
  const flags = ["-t1", "-c64", `-d${seconds}s`, "--timeout", "30s", ...HEADERS.flatMap((header) => ["-H", header])];
  const { stdout } = await promisify(execFile)("wrk", [...flags, `http://${LOOPBACK}:${port}/`]);
  if (stdout.includes("Socket errors")) throw new Error(stdout);
  const count = (pattern: RegExp): number => Number(pattern.exec(stdout)?.[1] ?? 0);
  return { requests: count(/(\d+) requests in/), failed: count(/responses: (\d+)/) };
}

export async function dial(port: number): Promise<Socket> {
  const socket = connect({ host: LOOPBACK, port, noDelay: true }).setEncoding("latin1");
  await once(socket, "connect");
  return socket;
}

/** Sends a request, and returns its whole answer. A bare socket adds less noise than Node's client. */
export function ask(socket: Socket): Promise<string> {
  return new Promise((resolve, reject) => {
    let answer = "";
    const onData = (text: string): void => {
      answer += text;
      const bodyAt = answer.indexOf("\r\n\r\n") + 4;
      if (bodyAt < 4 || answer.length < bodyAt + Number(/content-length: (\d+)/i.exec(answer)?.[1])) return;
      socket.off("data", onData).off("error", reject);
      resolve(answer);
    };
    socket.on("data", onData).on("error", reject).write(REQUEST);
  });
}

/** Milliseconds for each answer from each port. The ports are asked in turn, so that all meet the same noise. */
export async function timeAnswers(ports: number[], rounds: number, expected = /^HTTP\/1.1 200/): Promise<number[][]> {
  const clients = await Promise.all(ports.map(async (port) => ({ socket: await dial(port), times: [] as number[] })));
  for (let round = 0; round < rounds; round++) {
    for (const { socket, times } of clients) {
      const started = performance.now();
      const answer = await ask(socket);
      times.push(performance.now() - started);
      if (!expected.test(answer)) throw new Error(`Unexpected answer: ${answer.slice(0, 200)}`);
    }
    await pause(1);
  }
  for (const { socket } of clients) socket.destroy();
  return clients.map(({ times }) => times);
}
