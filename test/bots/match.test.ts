import list from "crawler-user-agents";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseLogEntry } from "../../shared/api/access-log.ts";
import { AGENT_KINDS } from "../../shared/api/ignore.ts";
import { isDemand, isIgnored } from "../../shared/bots/match.ts";
import { claim } from "../support/world.ts";

const CHROME =
  "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0 Safari/537.36";
const ALL = [{ agents: [...AGENT_KINDS] }];
const get = (target, userAgent = "") => ({ method: "GET", target, userAgent });

describe("agents", () => {
  it.each([
    ["crawlers", "Googlebot/2.1"],
    ["crawlers", "Mozilla/5.0 (compatible; AhrefsBot/7.0; +http://ahrefs.com/robot/)"],
    ["crawlers", "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2)"],
    ["scanners", "Mozilla/5.0 zgrab/0.x"],
    ["monitors", "Mozilla/5.0+(compatible; UptimeRobot/2.0; http://www.uptimerobot.com/)"],
  ])("%s alone match %s, and only for GET and HEAD", (kind, userAgent) => {
    expect(AGENT_KINDS.filter((each) => isIgnored(get("/", userAgent), [{ agents: [each] }]))).toEqual([kind]);
    const methods = ["GET", "HEAD", "POST", "OPTIONS"];
    expect(methods.filter((method) => isIgnored({ ...get("/", userAgent), method }, ALL))).toEqual(["GET", "HEAD"]);
  });

  it("never match a person, a library, a webhook, a cron service or a certificate authority", () => {
    const listed = list.filter((entry) => entry.tags.includes("http-library") || /hook/i.test(JSON.stringify(entry)));
    const others = [
      ...[
        "",
        CHROME,
        "node",
        "grpc-go/1.60.0",
        "GitHub-Hookshot/044aadd",
        "Slackbot 1.0",
        "Zapier",
        "PayPal/AUHD-214.0",
      ],
      "Mozilla/5.0 (Linux; Android 15; Pixel 8 Build/AP3A.240617.008; wv) AppleWebKit/537.36",
      "Mozilla/4.0 (compatible; cron-job.org; http://cron-job.org/abuse/)",
      "Mozilla/5.0 (compatible; Let's Encrypt validation server; +https://www.letsencrypt.org)",
      "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); compatible; ChatGPT-User/1.0",
      "Amazon-Route53-Health-Check-Service (ref 1; report http://amzn.to/1vsZADi)",
    ];
    expect(listed.length).toBeGreaterThan(45);
    const all = [...listed.flatMap(({ instances }) => instances), ...others];
    expect(all.filter((userAgent) => isIgnored(get("/", userAgent), ALL))).toEqual([]);
  });
});

describe("an entry", () => {
  it("matches a path as the same pattern would as a regular expression", () => {
    const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
    fc.assert(
      fc.property(text("a", ".", "*"), text("a", "."), (pattern, path) => {
        const expected = new RegExp(`^/${pattern.replaceAll(".", "\\.").replaceAll("*", ".*")}$`).test(`/${path}`);
        expect(isIgnored(get(`/${path}?a`), [{ path: `/${pattern}` }])).toBe(expected);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  it("answers for a pattern on which a regular expression would never finish", () => {
    expect(isIgnored(get(`/${"a".repeat(16_000)}`), [{ path: `${"*a".repeat(120)}*b*` }])).toBe(false);
  });

  it("needs all of its fields, and takes a user agent as plain text", () => {
    const entries = [{ path: "/up", userAgent: "(a+)+" }];
    const sent = [get("/up", "x (A+)+"), get("/up", "aaa"), get("/", "(a+)+")];
    expect(sent.map((each) => isIgnored(each, entries))).toEqual([true, false, false]);
  });

  it.each([{}, { path: ".env" }, { path: "/a?b" }, { agents: [] }, { agents: ["libraries"] }, { userAgent: "" }])(
    "is refused as %j",
    (entry) => expect(() => claim({ ignore: [entry] })).toThrow(/ignore/),
  );
});

it("a browser in a log is not taken for a monitor that has only a path", () => {
  const spec = { probes: [{ path: "/", requestsPerMinute: 1 }] };
  expect([get("/", "curl/8"), get("/", CHROME), get("/?q")].map((sent) => isDemand(sent, spec))).toEqual([
    false,
    true,
    true,
  ]);
});

it("a log's entry is read alike as text and as JSON", () => {
  const [time, arn] = ["2026-01-05T09:00:01.186641Z", "arn:aws:elasticloadbalancing:eu-west-1:1:targetgroup/web/73e2"];
  const request = "GET https://shop.example.test:443/a?b HTTP/1.1";
  const line = `https ${time} app/edge/50dc 192.0.2.1:2817 10.0.0.1:80 0.000 0.001 0.000 404 404 34 366 "${request}" "a b" - - ${arn} "Root=1" "-" "-" 0 ${time} "forward" "-"`;
  const json = {
    time,
    client_port: "192.0.2.1:2817",
    target_port: "10.0.0.1:80",
    elb_status_code: "404",
    request_line: request,
    user_agent: "a b",
    target_group_arn: arn,
  };
  const expected = { ...get("/a?b", "a b"), groupArn: arn, counted: true, client: "192.0.2.1", status: 404 };
  expect(parseLogEntry(line)).toMatchObject(expected);
  expect(parseLogEntry(JSON.stringify(json))).toEqual(parseLogEntry(line));
  expect(["{", "{}", "text", JSON.stringify({ time })].map(parseLogEntry)).toEqual(new Array(4).fill(undefined));
});
