import type { RequestHead } from "../exchange.ts";

/** Names and values in turn, in their order and case on the wire, with one character for each byte. */
export type RawHeaders = readonly string[];

/** Twice what an Application Load Balancer lets through, since the parsers also count the target or an overhead. */
export const MAX_HEAD_BYTES = 128 * 1024;

export function isNamed(name: string, lowercase: string): boolean {
  return name.length === lowercase.length && name.toLowerCase() === lowercase;
}

export function headerOf(raw: RawHeaders, name: string): string | undefined {
  let joined: string | undefined;
  for (let i = 0; i < raw.length; i += 2) {
    if (!isNamed(raw[i] as string, name)) continue;
    joined = joined === undefined ? raw[i + 1] : `${joined}${name === "cookie" ? "; " : ", "}${raw[i + 1]}`;
  }
  return joined;
}

export function pairsOf(raw: RawHeaders): [name: string, value: string][] {
  const pairs: [string, string][] = [];
  for (let i = 0; i < raw.length; i += 2) pairs.push([raw[i] as string, raw[i + 1] as string]);
  return pairs;
}

export function requestHead(method: string, target: string, hasBody: boolean, raw: RawHeaders): RequestHead {
  return { method, target, hasBody, header: (name) => headerOf(raw, name) };
}

/** Anything else asks for a forward proxy. */
export function isForOrigin({ method, target }: RequestHead): boolean {
  return method !== "CONNECT" && (target.startsWith("/") || (target === "*" && method === "OPTIONS"));
}
