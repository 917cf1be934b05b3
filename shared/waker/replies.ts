// The requests that the waker answers itself, and its answers.

import type { Sent } from "../api/access-log.ts";
import type { Probe } from "../api/claim.ts";
import type { GroupSettings, Route } from "../api/route.ts";
import { SECOND } from "../api/time.ts";
import { isIgnored, matchesProbe } from "../bots/match.ts";
import type { Reply, RequestHead } from "./exchange.ts";
import { type Progress, waitingPage } from "./waiting-page.ts";

const WAKE_HEADER = "x-ebb-wake";
// A bot can copy a browser's headers, but seldom runs the script of an error page. OPTIONS changes nothing in the application.
const WAKE_SCRIPT = `<noscript><p>It starts only for a browser that runs scripts.</p></noscript>
<script>fetch(location.href,{method:"OPTIONS",headers:{"${WAKE_HEADER}":"1"}})</script>
`;
const ASLEEP_RETRY = { "retry-after": "3600" };

function reply(status: number, type: string, body: string, extra: Reply["headers"] = {}): Reply {
  return { status, headers: { "content-type": `${type}; charset=utf-8`, "cache-control": "no-store", ...extra }, body };
}

function wantsHtml(head: RequestHead): boolean {
  return head.header("accept")?.includes("text/html") ?? false;
}

/** Only for a request that the application has not acted on, or that is safe to repeat, since it invites a retry. */
export function comeBackLater(head: RequestHead | undefined, waitMs: number, progress: Progress = {}): Reply {
  const seconds = Math.min(120, Math.max(5, Math.ceil(waitMs / SECOND)));
  const retry = { "retry-after": String(seconds) };
  // A refresh would turn a form's POST into a GET, so only a GET gets the page.
  if (head?.method === "GET" && wantsHtml(head)) return reply(503, "text/html", waitingPage(progress), retry);
  return reply(503, "text/plain", `The service is starting. Try again in ${seconds} seconds.\n`, retry);
}

export const ANSWER_LOST = reply(
  502,
  "text/plain",
  "The request may have been carried out, but its answer could not be delivered.\n",
);

export const PROBE_ANSWER = reply(200, "text/plain", "Asleep, and ready to wake.\n", { "x-ebb-state": "asleep" });

const IGNORED = reply(503, "text/plain", "The service is asleep, and this request does not wake it.\n", ASLEEP_RETRY);
const NOT_A_BROWSER = reply(
  503,
  "text/plain",
  "The service is asleep. Open it in a browser to wake it.\n",
  ASLEEP_RETRY,
);

function sentAs(head: RequestHead): Sent {
  return { method: head.method, target: head.target, userAgent: head.header("user-agent") ?? "" };
}

export function isProbe(head: RequestHead, probes: readonly Probe[]): boolean {
  const mayBePerson = (): boolean => Boolean(head.header("cookie") || head.header("authorization")) || wantsHtml(head);
  return probes.length > 0 && matchesProbe(sentAs(head), probes, mayBePerson);
}

/** For a request that must not wake the service, the answer while no task is healthy. */
export function answerWithoutWaking(head: RequestHead, { ignore, browserOnly, database }: Route): Reply | undefined {
  if (ignore && isIgnored(sentAs(head), ignore)) return IGNORED;
  if (!browserOnly || head.header(WAKE_HEADER)) return undefined;
  if (head.method !== "GET" || !wantsHtml(head)) return NOT_A_BROWSER;
  return reply(503, "text/html", waitingPage({ database }, WAKE_SCRIPT), ASLEEP_RETRY);
}

/** A client can send this user agent too, but the load balancer adds a header to whatever it forwards. */
export function isHealthCheck(head: RequestHead): boolean {
  return head.header("x-forwarded-proto") === undefined && head.header("user-agent") === "ELB-HealthChecker/2.0";
}

/** No matcher takes 503. In gRPC, where any code may count as healthy, a failure is an answer that is not gRPC. */
export function healthAnswer({ protocol, healthyStatus }: GroupSettings, healthy: boolean): Reply {
  if (!healthy) return { status: 503, headers: {}, body: "" };
  if (protocol.kind !== "grpc") return { status: healthyStatus, headers: {}, body: "" };
  const headers = { "content-type": "application/grpc", "grpc-status": String(healthyStatus) };
  return { status: 200, headers, body: "" };
}
