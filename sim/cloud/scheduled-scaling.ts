import { Cron } from "croner";
import { DateTime } from "luxon";
import { HOUR, MINUTE } from "./clock.ts";

const PERIODS: Record<string, number> = { minute: MINUTE, hour: HOUR, day: 24 * HOUR };

export interface ScheduledAction {
  name: string;
  schedule: string;
  timeZone?: string;
  createdAt: number;
  startsAt?: number;
  endsAt?: number;
  min?: number;
  max?: number;
}

function occurrence({ schedule, timeZone = "UTC", createdAt, startsAt }: ScheduledAction, from: number): number {
  const [, kind, text = ""] = /^(at|rate|cron)\((.+)\)$/.exec(schedule) ?? [];
  if (kind === "at") return DateTime.fromFormat(text, "yyyy-MM-dd'T'HH:mm:ss", { zone: timeZone }).toMillis();
  if (kind === "cron") {
    const options = { timezone: timeZone, mode: "7-part", alternativeWeekdays: true, sloppyRanges: true } as const;
    const next = new Cron(`0 ${text}`, options).nextRun(new Date(from - 1))?.getTime() ?? Number.POSITIVE_INFINITY;
    return from === startsAt ? from : next;
  }
  const [, count, unit = ""] = (kind && /^(\d+) (minute|hour|day)s?$/.exec(text)) || [];
  const [first, period] = [startsAt ?? createdAt, Number(count) * (PERIODS[unit] ?? 0)];
  return first + Math.ceil((from - first) / period) * period;
}

/** Its first run at or after that time. */
export function firstRun(action: ScheduledAction, notBefore: number): number | undefined {
  const from = Math.max(notBefore, action.startsAt ?? 0);
  const at = occurrence(action, from);
  return at >= from && at <= (action.endsAt ?? Number.MAX_VALUE) ? at : undefined;
}

export function isSchedule(schedule: string): boolean {
  try {
    return !Number.isNaN(occurrence({ name: "", schedule, createdAt: 0 }, Date.UTC(2026, 0)));
  } catch {
    return false;
  }
}
