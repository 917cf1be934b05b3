import { DateTime } from "luxon";
import * as z from "zod";
import { celRules } from "../api/cel.ts";
import { textLike } from "../api/fields.ts";
import { type Why, why } from "../api/reasons.ts";
import type { Span } from "../api/scheduled-scaling.ts";
import { isoTime, MINUTE } from "../api/time.ts";
import type { DecisionInput, ServiceInstance } from "../cycle/input.ts";
import { IDLE } from "../cycle/interfaces.ts";
import { currentSleep } from "../cycle/phases.ts";
import { withTimer } from "../cycle/step.ts";
import type { Source } from "./source.ts";

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"] as const;
const LEAST_LEAD_MS = 6 * MINUTE;
const LEAD_MARGIN_MS = 2 * MINUTE;
// Going to sleep takes about this long, so a shorter gap before a window saves nothing.
const SHORTEST_SLEEP_MS = 15 * MINUTE;

const timeOfDay = textLike(/^(([01]\d|2[0-3]):[0-5]\d|24:00)$/, "a time of day", 'Write it as "08:30".').meta({
  maxLength: 5,
});

// A formatter is slow to make and holds memory outside the heap, and a table's worth of claims is parsed at a time.
const knownTimeZones = new Set<string>();

function isTimeZone(name: string): boolean {
  if (knownTimeZones.has(name)) return true;
  try {
    new Intl.DateTimeFormat("en", { timeZone: name });
    knownTimeZones.add(name);
    return true;
  } catch {
    return false;
  }
}

const EMPTY_WINDOW = 'is the same as "from". For the whole day write "00:00" to "24:00".';

const keepAwakeWindow = z
  .strictObject({
    days: z
      .array(z.enum(WEEKDAYS))
      .min(1)
      .max(7)
      .default([...WEEKDAYS])
      .describe("The days on which the window opens."),
    from: timeOfDay.describe("When it opens, such as 08:30."),
    to: timeOfDay.describe("When it closes. A time before `from` is on the next day, and 24:00 ends the day."),
    timeZone: z
      .string()
      .max(64)
      .refine(isTimeZone, { error: (issue) => `"${issue.input}" is not a time zone. Use a name such as Europe/Paris.` })
      .describe("An IANA time zone."),
  })
  .refine((window) => window.from !== window.to, {
    path: ["to"],
    error: EMPTY_WINDOW,
  })
  .meta(celRules({ rule: "self.from != self.to", fieldPath: ".to", message: EMPTY_WINDOW }));

type KeepAwakeWindow = z.output<typeof keepAwakeWindow>;

const fields = {
  keepAwake: z
    .array(keepAwakeWindow)
    .max(20)
    .default([])
    .describe("Weekly windows in which the service is ready. It starts to wake at least 6 minutes before one opens."),
};

declare module "../api/claim.ts" {
  interface ClaimSpec extends z.output<z.ZodObject<typeof fields>> {}
}

function onDay(day: DateTime, timeOfDay: string): number {
  const [hour = 0, minute = 0] = timeOfDay.split(":").map(Number);
  return (hour === 24 ? day.plus({ days: 1 }) : day.set({ hour, minute })).toMillis();
}

function openingOf(window: KeepAwakeWindow, now: number): Span | undefined {
  const today = DateTime.fromMillis(now, { zone: window.timeZone }).startOf("day");
  // Yesterday's window may run past midnight.
  for (let days = -1; days <= 7; days++) {
    const day = today.plus({ days });
    if (!window.days.some((name) => WEEKDAYS.indexOf(name) + 1 === day.weekday)) continue;
    const to = onDay(window.to < window.from ? day.plus({ days: 1 }) : day, window.to);
    if (to > now) return { from: onDay(day, window.from), to };
  }
  return undefined;
}

/** The window that is open now, or else the next to open. */
export function nextOpening(windows: readonly KeepAwakeWindow[], now: number): Span | undefined {
  const openings = windows.flatMap((window) => openingOf(window, now) ?? []);
  return openings.toSorted((one, other) => one.from - other.from)[0];
}

/** A time for which the service must be ready. */
export interface Plan extends Span {
  cause: Why;
}

/** How long before a plan the service starts to wake. */
function leadMs({ state }: ServiceInstance): number {
  return Math.max(LEAST_LEAD_MS, 1.5 * (state.lastWakeMs ?? 0) + LEAD_MARGIN_MS);
}

/** Demand that is known ahead. `next` gives the plan that is under way, or else the next. */
export function plannedDemand(
  next: (service: ServiceInstance, input: DecisionInput) => Plan | undefined,
): Pick<Source, "evaluate" | "recheck"> {
  return {
    evaluate(service, input) {
      const plan = next(service, input);
      const aheadMs = leadMs(service) + (currentSleep(service.state) ? 0 : SHORTEST_SLEEP_MS);
      if (!plan || input.now < plan.from - aheadMs) return IDLE;
      return { is: "active", ...plan.cause, planned: true, requeue: withTimer(plan.to) };
    },

    recheck(service, input) {
      const plan = next(service, input);
      return [plan && withTimer(plan.from - leadMs(service))];
    },
  };
}

/** The claim's `keepAwake` windows. The service is ready when one opens. */
export const schedule: Source = {
  cost: "free",
  fields,
  ...plannedDemand((_service, { claim, now }) => {
    const opening = nextOpening(claim.spec.keepAwake, now);
    return (
      opening && { ...opening, cause: why("KeepAwake", `A keepAwake window holds it until ${isoTime(opening.to)}.`) }
    );
  }),
};
