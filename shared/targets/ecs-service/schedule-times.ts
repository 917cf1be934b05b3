// When Application Auto Scaling runs a scheduled action.

import { Cron } from "croner";
import { DateTime } from "luxon";
import type { ScheduledAction } from "../../api/scheduled-scaling.ts";
import { DAY, HOUR, MINUTE } from "../../api/time.ts";

const NEVER = Number.POSITIVE_INFINITY;
const UNITS: Record<string, number> = { minute: MINUTE, hour: HOUR, day: DAY };
// The first and last values of the minute, hour, day and month fields.
const FIELD_RANGES = ["0-59", "0-23", "1-31", "1-12"].map((range) => range.split("-"));
const MOST_REMEMBERED = 10_000;

/** The last time up to some moment, and the first after it. Each is infinite if there is none. */
interface Runs {
  last: number;
  next: number;
}

/** AWS lets a range such as 20-2 go round, and a weekday of L mean Saturday. Croner allows neither, and wants seconds. */
function cronerPattern(fields: string): string {
  const adapted = fields.split(/\s+/).map((field, index) => {
    const [first, last] = FIELD_RANGES[index] ?? [];
    if (!first) return field === "L" ? "SAT" : field;
    return field.replace(/\b(\d+)-(\d+)(?![\d/])/g, (range, from, to) =>
      Number(from) > Number(to) ? `${from}-${last},${first}-${to}` : range,
    );
  });
  return `0 ${adapted.join(" ")}`;
}

// A search in a time zone takes a millisecond or more, and each pass asks several times: about now, a start and an end.
const cronRuns = new Map<string, Runs[]>();

function ofCron(fields: string, timezone: string, moment: number): Runs {
  const key = `${fields} ${timezone}`;
  const recent = cronRuns.get(key) ?? [];
  const known = recent.find(({ last, next }) => last <= moment && moment < next);
  if (known) return known;
  const options = { timezone, mode: "7-part", alternativeWeekdays: true, sloppyRanges: true } as const;
  const cron = new Cron(cronerPattern(fields), options);
  const runs = {
    last: cron.previousRuns(1, new Date(moment + 1))[0]?.getTime() ?? -NEVER,
    next: cron.nextRun(new Date(moment))?.getTime() ?? NEVER,
  };
  if (cronRuns.size >= MOST_REMEMBERED) cronRuns.clear();
  cronRuns.set(key, [runs, ...recent.slice(0, 3)]);
  return runs;
}

function once(at: number, moment: number): Runs {
  return at <= moment ? { last: at, next: NEVER } : { last: -NEVER, next: at };
}

/** Without regard to the action's own start and end. It throws if the expression cannot be read. */
function ofExpression({ schedule, timeZone = "UTC", createdAt, startsAt }: ScheduledAction, moment: number): Runs {
  const [, kind, text = ""] = /^(at|rate|cron)\(\s*(.*?)\s*\)$/.exec(schedule) ?? [];
  if (kind === "cron") {
    const { last, next } = ofCron(text, timeZone, moment);
    // A recurring action also runs at its start time.
    const start = once(startsAt ?? NEVER, moment);
    return { last: Math.max(last, start.last), next: Math.min(next, start.next) };
  }
  const at = kind === "at" ? DateTime.fromISO(text, { zone: timeZone }) : undefined;
  if (at?.isValid) return once(at.toMillis(), moment);
  const [, count, unit = ""] = (kind === "rate" && /^(\d+)\s+(minute|hour|day)s?$/.exec(text)) || [];
  const periodMs = Number(count) * (UNITS[unit] ?? 0);
  if (!periodMs) throw new Error(`${schedule} is not a schedule.`);
  const first = startsAt ?? createdAt;
  const last = first + Math.floor((moment - first) / periodMs) * periodMs;
  return { last, next: last + periodMs };
}

export function isReadable(action: ScheduledAction, now: number): boolean {
  try {
    ofExpression(action, now);
    return true;
  } catch {
    return false;
  }
}

function beginsAt({ createdAt, startsAt = 0 }: ScheduledAction): number {
  return Math.max(createdAt, startsAt);
}

/** Its last run up to and including that moment. */
export function lastRun(action: ScheduledAction, moment: number): number | undefined {
  if (!isReadable(action, moment)) return undefined;
  const { last } = ofExpression(action, Math.min(moment, action.endsAt ?? NEVER));
  return last >= beginsAt(action) ? last : undefined;
}

export function nextRun(action: ScheduledAction, moment: number): number | undefined {
  if (!isReadable(action, moment)) return undefined;
  const { next } = ofExpression(action, Math.max(moment, beginsAt(action) - 1));
  return next < NEVER && next <= (action.endsAt ?? NEVER) ? next : undefined;
}
