// Which requests are not demand. The waker and the reader of access logs both ask here, so they agree.

import type { Sent } from "../api/access-log.ts";
import type { ClaimSpec, Probe } from "../api/claim.ts";
import { AGENT_KINDS, type Ignore } from "../api/ignore.ts";
import { isAgent } from "./agents.ts";

export function pathOf({ target }: Pick<Sent, "target">): string {
  return target.split("?", 1)[0] ?? target;
}

function onlyReads({ method }: Sent): boolean {
  return method === "GET" || method === "HEAD";
}

function contains(userAgent: string, text: string): boolean {
  return userAgent.toLowerCase().includes(text.toLowerCase());
}

/** Each part is taken at its first place, so no pattern can make this backtrack. */
function fitsPattern(path: string, pattern: string): boolean {
  const [first = "", ...parts] = pattern.split("*");
  const last = parts.pop();
  if (last === undefined) return path === first;
  let end = first.length;
  for (const part of parts) {
    const start = path.indexOf(part, end);
    if (start < 0) return false;
    end = start + part.length;
  }
  return path.startsWith(first) && path.endsWith(last) && end <= path.length - last.length;
}

export function isIgnored(sent: Sent, entries: readonly Ignore[] = []): boolean {
  const fits = ({ path, userAgent, agents }: Ignore): boolean =>
    (path === undefined || fitsPattern(pathOf(sent), path)) &&
    (userAgent === undefined || contains(sent.userAgent, userAgent)) &&
    (agents === undefined || agents.some((kind) => isAgent(kind, sent.userAgent)));
  return onlyReads(sent) && entries.some(fits);
}

/** A path alone could be one that people visit too, so the caller says whether this may be a person. */
export function matchesProbe(sent: Sent, probes: readonly Probe[], mayBePerson: () => boolean): boolean {
  const fits = ({ path, userAgent }: Probe): boolean =>
    path === pathOf(sent) && (userAgent ? contains(sent.userAgent, userAgent) : sent.target === path && !mayBePerson());
  return onlyReads(sent) && probes.some(fits);
}

function isBrowser({ userAgent }: Sent): boolean {
  return userAgent.includes("Gecko") && !AGENT_KINDS.some((kind) => isAgent(kind, userAgent));
}

/** For a request from a log, which shows no header but the user agent. */
export function isDemand(sent: Sent, { ignore, probes }: Pick<ClaimSpec, "ignore" | "probes">): boolean {
  return !isIgnored(sent, ignore) && !matchesProbe(sent, probes, () => isBrowser(sent));
}
