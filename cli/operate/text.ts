import { DateTime } from "luxon";
import type { Next } from "../../shared/operate/next.ts";
import { describeScope } from "../../shared/operate/overrides.ts";
import type { OverrideStatus } from "../../shared/operate/status.ts";

/** The local time, with the date unless it is `now`'s. */
export function shortTime(at: string, now: string): string {
  const [time, today] = [DateTime.fromISO(at), DateTime.fromISO(now)];
  return time.toFormat(time.hasSame(today, "day") ? "HH:mm" : "yyyy-MM-dd HH:mm");
}

/**
 * Converts the UTC times in the control loop's messages, so that they match the local times around them. A request's
 * path and its quoted user agent stay as they came.
 */
export function withLocalTimes(message: string, now: string): string {
  const quotedOrTime = /"(?:\\.|[^"\\])*"|(?<![^\s(])\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g;
  return message.replace(quotedOrTime, (found) => (found.startsWith('"') ? found : shortTime(found, now)));
}

export function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}

export function nextText({ what, at }: Next, now: string): string {
  return at === undefined ? what : `${what} at ${shortTime(at, now)}`;
}

/** Shortens an ARN to its resource part, since the rest is the same for everyone in an account. */
export function person(by: string): string {
  return by.replace(/^arn:([^:]*:){4}/, "");
}

export function overrideText(override: OverrideStatus, now: string): string {
  const { action, by, at, until, reason } = override;
  const what = action === "Pause" ? `paused ${describeScope(override)}` : `held ${describeScope(override)} awake`;
  const end = until === undefined ? "resumed" : shortTime(until, now);
  return sentence(`${person(by)} ${what} from ${shortTime(at, now)} until ${end}: ${reason}`);
}

export function staleText(dueAt: string, now: string): string {
  return `A pass that was due at ${shortTime(dueAt, now)} has not come, so this may be out of date. Run ebb doctor.`;
}
