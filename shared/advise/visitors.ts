// Who calls a service, by its access log, and which of them it could safely ignore.

import type { LogEntry } from "../api/access-log.ts";
import { sum } from "../api/collections.ts";
import { AGENT_KINDS, type Ignore } from "../api/ignore.ts";
import { HOUR, MINUTE, startOfMinute } from "../api/time.ts";
import { isIgnored, pathOf } from "../bots/match.ts";
import { printable } from "../input/input-error.ts";
import { groupKey, requestsIn, seriesNames } from "../input/trace/access-log.ts";
import { Findings, nameKey } from "../input/trace/table.ts";
import { accessLogsAt } from "../input/trace-file.ts";
import { entryFor, isSteady } from "./steady-callers.ts";

/** What scanners that pass for browsers ask for. One is advised only if the service has never answered it. */
const SCANNED_PATHS = ["*/.env*", "*/.git*", "*/.aws/*", "*.php", "*/wp-*", "/cgi-bin/*", "/actuator*", "/vendor/*"];
const CANDIDATES: Ignore[] = [
  ...AGENT_KINDS.map((kind) => ({ agents: [kind] })),
  ...SCANNED_PATHS.map((path) => ({ path })),
];
const ANY_READ: Ignore[] = [{ path: "*" }];
const NOT_FOUND = [400, 403, 404, 405, 410];
// Any client can make up any number of user agents and paths.
const MOST_SENDERS = 5000;
const MOST_PATHS = 20;
const LONGEST_TEXT = 200;
const VISITORS_SHOWN = 8;
const MOST_STEADY_CALLERS = 5;

export interface Visitor {
  userAgent: string;
  /** The commonest of the first few that it asked for. */
  path: string;
  requests: number;
  /** The share of the log's hours in which it called. */
  shareOfHours: number;
  /** How many of its requests the advised entries match. */
  ignorable: number;
}

interface Sender {
  hours: Set<number>;
  paths: Map<string, number>;
  byCandidate: Map<Ignore | undefined, number>;
  /** Its GET and HEAD requests, by path. */
  reads: Map<string, Reads>;
}

interface Reads {
  candidate: Ignore | undefined;
  times: number[];
}

function add<Key>(counts: Map<Key, number>, key: Key): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

/** A copy, because V8 keeps the whole file in memory for as long as a slice of it lives. */
function kept(text: string): string {
  return structuredClone(text.slice(0, LONGEST_TEXT));
}

/** The requests to one service. */
export class Visits {
  #first = Number.POSITIVE_INFINITY;
  #last = 0;
  readonly #senders = new Map<string, Sender>();
  /** By the first candidate that matches, and then by the minute. */
  readonly #minutes = new Map<Ignore | undefined, Map<number, number>>();
  readonly #answered = new Set<Ignore>();

  add(entry: LogEntry): void {
    const { arrivedAt, status } = entry;
    [this.#first, this.#last] = [Math.min(this.#first, entry.loggedAt), Math.max(this.#last, arrivedAt)];
    const matching = CANDIDATES.filter((each) => isIgnored(entry, [each]));
    const [candidate] = matching;
    // A 503 is the waker's answer, or the load balancer's.
    if (!NOT_FOUND.includes(status) && status !== 503) for (const each of matching) this.#answered.add(each);
    const minutes = this.#minutes.get(candidate) ?? new Map<number, number>();
    this.#minutes.set(candidate, minutes);
    add(minutes, startOfMinute(arrivedAt));

    const userAgent = entry.userAgent.slice(0, LONGEST_TEXT);
    if (!this.#senders.has(userAgent) && this.#senders.size < MOST_SENDERS)
      this.#senders.set(kept(userAgent), {
        hours: new Set(),
        paths: new Map(),
        byCandidate: new Map(),
        reads: new Map(),
      });
    const sender = this.#senders.get(userAgent);
    if (!sender) return;
    sender.hours.add(Math.floor(arrivedAt / HOUR));
    add(sender.byCandidate, candidate);
    const path = pathOf(entry).slice(0, LONGEST_TEXT);
    if (sender.paths.has(path)) add(sender.paths, path);
    else if (sender.paths.size < MOST_PATHS) add(sender.paths, kept(path));
    if (!sender.paths.has(path) || path.length === LONGEST_TEXT || !isIgnored(entry, ANY_READ)) return;
    if (!sender.reads.has(path)) sender.reads.set(kept(path), { candidate, times: [] });
    sender.reads.get(path)?.times.push(arrivedAt);
  }

  /** The whole minutes from the first entry to the last. */
  get span(): { start: number; minutes: number } {
    const start = startOfMinute(this.#first);
    return { start, minutes: Math.max(0, startOfMinute(this.#last) - start) / MINUTE + 1 };
  }

  #advised(): Ignore[] {
    return CANDIDATES.filter((each) => this.#minutes.has(each) && (each.agents || !this.#answered.has(each)));
  }

  /** Those that no other advised entry matches, the most frequent first. */
  #steady(): { entry: Ignore; times: number[] }[] {
    const advised = this.#advised();
    const steady = [...this.#senders].flatMap(([userAgent, { reads }]) =>
      [...reads].flatMap(([path, { candidate, times }]) => {
        if ((candidate && advised.includes(candidate)) || !isSteady(times, this.#last - this.#first)) return [];
        const entry = entryFor(path, userAgent);
        return entry ? [{ entry, times }] : [];
      }),
    );
    return steady.sort((one, other) => other.times.length - one.times.length).slice(0, MOST_STEADY_CALLERS);
  }

  /** As they would stand in a claim. */
  get ignore(): Ignore[] {
    const agents = this.#advised().flatMap((each) => each.agents ?? []);
    return [
      ...(agents.length > 0 ? [{ agents }] : []),
      ...this.#advised().filter(({ path }) => path),
      ...this.#steady().map(({ entry }) => entry),
    ];
  }

  /** The requests in each of so many minutes, with or without those that `ignore` matches. */
  counts(start: number, minutes: number, ignoring: boolean): number[] {
    const left = ignoring ? this.#advised() : [];
    const series = [...this.#minutes].filter(([candidate]) => !candidate || !left.includes(candidate));
    const steady = new Map<number, number>();
    for (const { times } of ignoring ? this.#steady() : []) for (const time of times) add(steady, startOfMinute(time));
    return Array.from({ length: minutes }, (_, minute) => {
      const at = start + minute * MINUTE;
      return sum(series, ([, counts]) => counts.get(at) ?? 0) - (steady.get(at) ?? 0);
    });
  }

  /** What keeps a service awake is how often a caller comes, and not how much it asks for. */
  visitors(): Visitor[] {
    const advised = this.#advised();
    const steady = this.#steady();
    const allHours = Math.max(0, Math.floor(this.#last / HOUR) - Math.floor(this.#first / HOUR)) + 1;
    const all = [...this.#senders].map(([userAgent, { hours, paths, byCandidate }]) => ({
      userAgent: printable(userAgent),
      path: printable([...paths].reduce((most, each) => (each[1] > most[1] ? each : most))[0]),
      requests: sum([...byCandidate.values()], Number),
      shareOfHours: Math.min(1, hours.size / allHours),
      ignorable:
        sum(advised, (candidate) => byCandidate.get(candidate) ?? 0) +
        sum(steady, ({ entry, times }) => (entry.userAgent === userAgent ? times.length : 0)),
    }));
    return all
      .sort((one, other) => other.shareOfHours - one.shareOfHours || other.requests - one.requests)
      .slice(0, VISITORS_SHOWN);
  }
}

/** Sorts a log's requests by the name that each target group is given. Undefined if the file is no access log. */
export function readVisits(
  file: string,
  nameOf: (group: string) => string | undefined,
): Map<string, Visits> | undefined {
  const logs = accessLogsAt(file);
  if (!logs) return undefined;
  const visits = new Map<string, Visits>();
  for (const entry of requestsIn(logs)) {
    const name = entry.groupArn && nameOf(groupKey(entry.groupArn));
    if (!name) continue;
    if (!visits.has(name)) visits.set(kept(name), new Visits());
    visits.get(name)?.add(entry);
  }
  return visits;
}

/** By the `nameKey` of each of a trace's series. One that `--trace-series` adds up from several groups has none. */
export function visitsBySeries(file: string, choices: readonly string[] = []): Map<string, Visits> {
  const byGroup = [...(readVisits(file, (group) => group) ?? [])].sort(([one], [other]) => (one < other ? -1 : 1));
  const renamed = (name: string): string =>
    choices.map((choice) => choice.split("=")).find(([, old = ""]) => nameKey(old) === nameKey(name))?.[0] ?? name;
  const groups = byGroup.map(([group]) => group);
  const names = seriesNames(groups, new Findings(file)).map((name) => nameKey(renamed(name)));
  return new Map(
    byGroup.flatMap(([, visits], index) => {
      const name = names[index] ?? "";
      return names.indexOf(name) === names.lastIndexOf(name) ? [[name, visits] as const] : [];
    }),
  );
}
