import type { Connection } from "./connections.ts";

export type Headers = Record<string, string[] | undefined>;

export interface HttpRequest {
  method: string;
  /** Path and query, as sent. */
  target: string;
  /** Lowercase names. */
  headers: Headers;
  body: Buffer;
}

export interface HttpResponse {
  status: number;
  headers: Headers;
  body: Buffer;
  /** What stays open after a 101. */
  connection?: Connection;
}

/** A server gives no answer if it stops before it has one. */
export type Answer = HttpResponse | Promise<HttpResponse | undefined>;

/** What a client makes of a TCP connection that is reset. */
export const RESET: HttpResponse = { status: 0, headers: {}, body: Buffer.alloc(0) };

/** A port that something in a VPC listens on. */
export interface Endpoint {
  serve(request: HttpRequest): Answer;
  /** A TCP health check. */
  connect?(): boolean;
  /** A security group keeps load balancers out. */
  blocked?(): boolean;
}

export type Application = (request: HttpRequest) => HttpResponse;

export function splitTarget(target: string): [path: string, query: string] {
  const mark = target.indexOf("?");
  return mark < 0 ? [target, ""] : [target.slice(0, mark), target.slice(mark + 1)];
}

/** An answer that the load balancer makes up itself. */
export function gatewayResponse(status: number): HttpResponse {
  return {
    status,
    headers: { server: ["awselb/2.0"], "content-type": ["text/plain"] },
    body: Buffer.from(`${status}\n`),
  };
}
