// The list has about 1,500 patterns, so nothing that the claim's schema or the cycle loads may import this folder.

import list from "crawler-user-agents";
import type { AgentKind } from "../api/ignore.ts";

const TAGS: Record<AgentKind, string[]> = {
  crawlers: ["search-engine", "ai-crawler", "archiver", "academic", "seo"],
  scanners: ["scanner"],
  monitors: ["monitoring"],
};
// The list also files webhooks, payment callbacks and automation services under `seo`.
const CALLS_ITSELF_A_CRAWLER = /bot|crawl|spider/i;
/** Whatever their tags, somebody is waiting for these. */
const WANTED = [
  /hook|ChargeBee|APIs-Google|AppEngine-Google|Bling ERP|sentry\/|Bugsnag|Splunk/,
  /cron-job\.org|EasyCron|Cronless/,
  /Let's Encrypt|Google.Trust.Services|Google-Certificates|DigiCert DCV|Google-Site-Verification/,
  /(ChatGPT|Claude|Perplexity|MistralAI|Amzn)-?User|Devin/,
  // Android's build number, which the phones that run it send too.
  /AP3A\.240617\.008/,
];
// Some of the list's patterns take time in the square of the length.
const LONGEST_READ = 512;

function anyOf(patterns: string[], flags?: string): RegExp {
  return new RegExp(patterns.join("|"), flags);
}

function tagged(tags: string[]): RegExp {
  const fits = (tag: string, pattern: string): boolean =>
    tags.includes(tag) && (tag !== "seo" || CALLS_ITSELF_A_CRAWLER.test(pattern));
  const entries: { pattern: string; tags?: string[] }[] = list;
  return anyOf(entries.flatMap((entry) => (entry.tags?.some((tag) => fits(tag, entry.pattern)) ? entry.pattern : [])));
}

const KINDS = { crawlers: tagged(TAGS.crawlers), scanners: tagged(TAGS.scanners), monitors: tagged(TAGS.monitors) };
const LIBRARIES = tagged(["http-library"]);
const ANY_WANTED = anyOf(
  WANTED.map(({ source }) => source),
  "i",
);

export function isAgent(kind: AgentKind, userAgent: string): boolean {
  return (
    KINDS[kind].test(userAgent.slice(0, LONGEST_READ)) && !LIBRARIES.test(userAgent) && !ANY_WANTED.test(userAgent)
  );
}
