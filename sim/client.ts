import { milliseconds } from "../shared/api/duration.ts";
import { COPIES_HEADER, SESSION_COOKIE } from "./cloud/alb.ts";
import type { HttpRequest, HttpResponse } from "./cloud/http.ts";
import { ANSWER_TIME_HEADER } from "./cloud/task.ts";
import type { Workload } from "./workload.ts";
import { SERVED_BY_HEADER } from "./workload.ts";

export const CLIENT_ADDRESS = "203.0.113.7";
const NO_BODY = Buffer.alloc(0);
const EVERY_BYTE = Uint8Array.from({ length: 256 }, (_, index) => 255 - index);

// The one kind of script that a simulated browser runs.
const SCRIPT = /<script>fetch\(location\.href,\{method:"(\w+)",headers:\{"([\w-]+)":"1"/;

export type Outcome = "direct" | "spilled" | "held" | "refused" | "lost";
export type RequestCounts = Record<"total" | Outcome, number>;

/** What a client asks for. By default it is a `GET /` that is answered at once. */
export interface RequestShape {
  method?: string;
  /** With its query. */
  path?: string;
  /** Text, or the size of a binary body. */
  body?: string | number;
  /** How long the application takes to answer. */
  takes?: string;
  userAgent?: string;
  browser?: boolean;
  /** Any others. */
  headers?: HttpRequest["headers"];
}

/** Is called before a request is sent, and returns the listener for its answer. */
export type SendListener = (request: HttpRequest, copies: number) => (outcome: Outcome, response: HttpResponse) => void;

export function noRequests(): RequestCounts {
  return { total: 0, direct: 0, spilled: 0, held: 0, refused: 0, lost: 0 };
}

/** Judged from the client's side alone: the status, who served, and whether it had to wait. */
export function outcomeOf({ status, headers }: HttpResponse, spoke: string, waitedMs: number): Outcome {
  const servedBy = headers[SERVED_BY_HEADER]?.[0];
  if (status === 503 && headers["retry-after"]) return "refused";
  if (status !== 200 && !servedBy) return "lost";
  if ((servedBy ?? spoke) !== spoke) return "spilled";
  return waitedMs > 0 ? "held" : "direct";
}

function requestFor(
  { host, shape: service }: Workload,
  copies: number,
  shape: RequestShape,
  takesMs: number,
): HttpRequest {
  const { method = service.protocol === "grpc" ? "POST" : "GET", path = "/", body, userAgent } = shape;
  const headers: HttpRequest["headers"] = { ...shape.headers, host: [host], [COPIES_HEADER]: [String(copies)] };
  if (shape.browser) headers.accept = ["text/html"];
  if (service.authenticate) headers.cookie = [`${SESSION_COOKIE}-0=signed-in`];
  if (userAgent) headers["user-agent"] = [userAgent];
  if (takesMs > 0) headers[ANSWER_TIME_HEADER] = [String(takesMs)];
  if (body === undefined) return { method, target: path, headers, body: NO_BODY };
  const isText = typeof body === "string";
  headers["content-type"] = [isText ? "text/plain; charset=utf-8" : "application/octet-stream"];
  return { method, target: path, headers, body: isText ? Buffer.from(body) : Buffer.alloc(body, EVERY_BYTE) };
}

/** Sends identical requests to a workload's load balancer, and adds what becomes of them to `counts`. */
export function sendRequests(
  workload: Workload,
  copies: number,
  counts: RequestCounts,
  shape: RequestShape = {},
): void {
  const { clock } = workload.region.place;
  const sentAt = clock.now();
  const takesMs = shape.takes ? milliseconds(shape.takes) : 0;
  const request = requestFor(workload, copies, shape, takesMs);
  const answered = workload.onSend?.(request, copies);
  const count = (response: HttpResponse): void => {
    const outcome = outcomeOf(response, workload.spoke, clock.now() - sentAt - takesMs);
    counts[outcome] += copies;
    workload.onOutcome?.(outcome, copies);
    answered?.(outcome, response);
    const [, method, header] = (shape.browser && SCRIPT.exec(response.body.toString())) || [];
    if (header) sendRequests(workload, 1, counts, { ...shape, browser: false, method, headers: { [header]: ["1"] } });
  };
  counts.total += copies;
  const response = workload.region.alb.handle(workload.listener, request, CLIENT_ADDRESS);
  if (response instanceof Promise) clock.spawn(response.then(count));
  else count(response);
}

const RECONNECT_MS = 5000;

/** Keeps a WebSocket open for so long, and opens another whenever it is cut or refused. */
export async function keepConnected(workload: Workload, forMs: number): Promise<void> {
  const { alb, place } = workload.region;
  const until = place.clock.now() + forMs;
  while (place.clock.now() < until) {
    const request = requestFor(workload, 1, { method: "GET" }, 0);
    request.headers.upgrade = ["websocket"];
    const { connection } = await alb.handle(workload.listener, request, CLIENT_ADDRESS);
    if (connection) place.clock.spawn(place.clock.sleep(until - place.clock.now()).then(() => connection.close()));
    if ((await connection?.ended) === "cut") workload.connectionsCut++;
    await place.clock.sleep(RECONNECT_MS);
  }
}
