import { SECOND } from "./clock.ts";
import {
  type Elb,
  groupsOf,
  type Listener,
  type LoadBalancer,
  type Rule,
  type Target,
  type TargetGroup,
} from "./elb.ts";
import { gatewayResponse, type Headers, type HttpRequest, type HttpResponse, RESET } from "./http.ts";
import type { AccessLog } from "./logs.ts";
import { Series } from "./metrics.ts";
import type { Place } from "./place.ts";
import { conditionHolds } from "./rule-matching.ts";

/** Says that a request stands for this many identical ones. It survives a proxy, as any header does. */
export const COPIES_HEADER = "x-simulated-copies";
export const SESSION_COOKIE = "AWSELBAuthSessionCookie";

/** Takes the targets in turn. A group in which every target is unhealthy fails open to them. */
function chooseTarget(group: TargetGroup, turn: number, now: number): Target | undefined {
  const usable: Target[] = [];
  for (const target of group.targets)
    if (target.state === "healthy" || now < (target.registered?.usedUntil ?? 0)) usable.push(target);
  if (usable.length === 0) usable.push(...[...group.targets].filter(({ state }) => state === "unhealthy"));
  return usable[turn % usable.length];
}

function chooseGroup(rule: Rule, turn: number): string | undefined {
  const weighted = rule.actions.find(({ Type }) => Type === "forward")?.ForwardConfig?.TargetGroups ?? [];
  if (weighted.length < 2) return groupsOf(rule)[0];
  const slots = weighted.flatMap(({ TargetGroupArn, Weight = 1 }) =>
    new Array<string | undefined>(Weight).fill(TargetGroupArn),
  );
  return slots[turn % slots.length];
}

function ownAnswer(rule: Rule, request: HttpRequest): HttpResponse | undefined {
  const signedIn = request.headers.cookie?.some((cookie) => cookie.includes(SESSION_COOKIE));
  for (const { Type, FixedResponseConfig } of rule.actions) {
    if (Type?.startsWith("authenticate") && !signedIn) return gatewayResponse(302);
    if (Type === "redirect") return gatewayResponse(301);
    if (Type === "fixed-response") return gatewayResponse(Number(FixedResponseConfig?.StatusCode));
  }
  return undefined;
}

function forwarded(
  { method, target, headers: received, body }: HttpRequest,
  listener: Listener,
  sourceIp: string,
): HttpRequest {
  const earlier = received["x-forwarded-for"]?.join(", ");
  const headers: Headers = {
    "x-forwarded-for": [earlier ? `${earlier}, ${sourceIp}` : sourceIp],
    "x-forwarded-proto": [listener.protocol === "HTTPS" ? "https" : "http"],
  };
  for (const name in received)
    if (!Object.hasOwn(headers, name) && name !== "__proto__") headers[name] = received[name];
  return { method, target, headers, body };
}

/** A request that was counted in a group's RequestCount. */
export interface Counted extends Pick<HttpRequest, "method" | "target"> {
  at: number;
  group: TargetGroup;
  userAgent: string;
  copies: number;
}

const MOST_REMEMBERED = 50_000;

/** Where a load balancer sends a request, or what it answers itself. */
export type Routed = { group: TargetGroup; target: Target } | { answer: HttpResponse };

/** The path of a request through a load balancer. A Network Load Balancer passes it on untouched, as one flow. */
export class Alb {
  /** Is called when a target gives no answer. */
  onNoAnswer: (request: HttpRequest, target: Target) => void = () => {};
  /** The region's requests, by whether ECS or the API registered their target. CloudWatch has no such metric. */
  readonly sent: Record<"toTasks" | "toRegistered", Series>;
  readonly accessLogs = new Map<LoadBalancer, AccessLog>();
  /** The latest, for whoever checks a run. A bare `GET /`, which most simulated requests are, is left out. */
  readonly counted: Counted[] = [];
  readonly #place: Place;
  readonly #elb: Elb;
  readonly #turns = new WeakMap<object, number>();

  constructor(place: Place, elb: Elb) {
    this.#place = place;
    this.#elb = elb;
    this.sent = { toTasks: new Series(place), toRegistered: new Series(place) };
  }

  /** Applies the rules, chooses a target and counts the request. It needs no body. */
  route(listener: Listener, received: HttpRequest, sourceIp: string): Routed {
    const { clock, random, assumptions } = this.#place;
    const { loadBalancer, protocol, history } = listener;
    const rules = this.#elb.rulesInForce(listener, history.length > 0 ? random.within(assumptions.ruleSpreadMs) : 0);
    const rule = rules.find(({ conditions }) => conditions.every((each) => conditionHolds(each, received, sourceIp)));
    const own = rule && ownAnswer(rule, received);
    const group = rule && !own ? this.#elb.groups.get(chooseGroup(rule, this.#turn(rule)) ?? "") : undefined;
    const target = group && chooseTarget(group, this.#turn(group), clock.now());
    const copies = Number(received.headers[COPIES_HEADER]?.[0] ?? 1);
    const keptAliveMs = protocol === "TCP" ? 0 : loadBalancer.idleTimeoutSeconds * SECOND;
    for (const count of this.#elb.connectionCounts(loadBalancer, group)) count.opened(copies, keptAliveMs);
    this.accessLogs.get(loadBalancer)?.add({ request: received, client: sourceIp, group, target, copies });
    // RequestCount counts only requests for which a target was chosen.
    if (!group || !target) return { answer: own ?? (protocol === "TCP" ? RESET : gatewayResponse(503)) };
    if (protocol !== "TCP") this.#count(loadBalancer, group, received, copies);
    this.sent[target.registered ? "toRegistered" : "toTasks"].add(copies);
    return { group, target };
  }

  /** Counts a connection as open until the returned function is called. */
  holdOpen({ loadBalancer }: Listener, group: TargetGroup): () => void {
    const releases = this.#elb.connectionCounts(loadBalancer, group).map((count) => count.hold());
    return () => {
      for (const release of releases) release();
    };
  }

  /** Answers at once unless the waker is in the way, or the application takes time. */
  handle(listener: Listener, received: HttpRequest, sourceIp: string): HttpResponse | Promise<HttpResponse> {
    const routed = this.route(listener, received, sourceIp);
    if ("answer" in routed) return routed.answer;
    const request = listener.protocol === "TCP" ? received : forwarded(received, listener, sourceIp);
    const answer = routed.target.serve?.(request) ?? gatewayResponse(502);
    return answer instanceof Promise || answer.connection ? this.#await(listener, routed, request, answer) : answer;
  }

  async #await(
    listener: Listener,
    { group, target }: Extract<Routed, { target: Target }>,
    request: HttpRequest,
    answer: HttpResponse | Promise<HttpResponse | undefined>,
  ): Promise<HttpResponse> {
    const { clock } = this.#place;
    const deadline = clock.now() + listener.loadBalancer.idleTimeoutSeconds * SECOND;
    const release = this.holdOpen(listener, group);
    const response = await answer;
    const connection = response?.connection;
    if (!response) this.onNoAnswer(request, target);
    if (connection) target.registered?.connections.add(connection);
    if (connection)
      clock.spawn(connection.ended.then(() => target.registered?.connections.delete(connection)).then(release));
    else release();
    if (clock.now() <= deadline && response) return response;
    connection?.cut();
    return listener.protocol === "TCP" ? RESET : gatewayResponse(clock.now() > deadline ? 504 : 502);
  }

  #count(loadBalancer: LoadBalancer, group: TargetGroup, request: HttpRequest, copies: number): void {
    this.#elb.requestCount(loadBalancer, group).add(copies);
    const { method, target } = request;
    const userAgent = request.headers["user-agent"]?.[0] ?? "";
    if (method === "GET" && target === "/" && !userAgent) return;
    const kept = this.counted.push({ at: this.#place.clock.now(), group, method, target, userAgent, copies });
    if (kept > 2 * MOST_REMEMBERED) this.counted.splice(0, MOST_REMEMBERED);
  }

  #turn(of: object): number {
    const turn = this.#turns.get(of) ?? 0;
    this.#turns.set(of, turn + 1);
    return turn;
  }
}
