import { expect, it } from "vitest";
import { isReadable, lastRun, nextRun } from "../../shared/targets/ecs-service/schedule-times.ts";

const time = (text) => text && Date.parse(`2026-${text}Z`);
// A Monday.
const NOW = time("03-23T12:00");
const createdAt = time("01-01T00:10");

it.each([
  ["cron(0 8 ? * MON-FRI *)", {}, "03-23T08:00", "03-24T08:00"],
  ["cron(0 12 * * ? *)", {}, "03-23T12:00", "03-24T12:00"],
  ["cron(0 8 ? * 1 *)", { timeZone: "Europe/Paris" }, "03-22T07:00", "03-29T06:00"],
  ["cron(0/25 20-2 * * ? *)", {}, "03-23T02:50", "03-23T20:00"],
  ["cron(0 8 ? * FRI-SUN *)", {}, "03-22T08:00", "03-27T08:00"],
  ["cron(0 8 ? * L *)", {}, "03-21T08:00", "03-28T08:00"],
  ["cron(0 8 ? * 6L *)", {}, "02-27T08:00", "03-27T08:00"],
  ["cron(0 8 ? * 3#2 *)", {}, "03-10T08:00", "04-14T08:00"],
  ["cron(0 8 L * ? *)", {}, "02-28T08:00", "03-31T08:00"],
  ["cron(0 8 1W * ? *)", {}, "03-02T08:00", "04-01T08:00"],
  ["cron(0 8 * * ? 2025)", {}, undefined, undefined],
  ["cron(0 8 * * ? *)", { startsAt: time("04-01T15:00") }, undefined, "04-01T15:00"],
  ["cron(0 8 * * ? *)", { startsAt: time("03-23T11:00") }, "03-23T11:00", "03-24T08:00"],
  ["cron(0 8 * * ? *)", { endsAt: time("03-01T07:00") }, "02-28T08:00", undefined],
  ["cron(0 8 * * ? *)", { createdAt: time("03-23T09:00") }, undefined, "03-24T08:00"],
  ["at(2026-03-24T09:00:00)", { timeZone: "Asia/Tokyo" }, undefined, "03-24T00:00"],
  ["at(2026-03-01T09:00:00)", {}, "03-01T09:00", undefined],
  ["rate(1 hour)", {}, "03-23T11:10", "03-23T12:10"],
  ["rate(2 days)", { startsAt: time("03-20T06:00") }, "03-22T06:00", "03-24T06:00"],
  ["rate(30 minutes)", { startsAt: time("03-25T06:00") }, undefined, "03-25T06:00"],
])("%s with %j last ran at %s and runs next at %s", (schedule, fields, last, next) => {
  const action = { name: "test", schedule, createdAt, ...fields };
  expect([lastRun(action, NOW), nextRun(action, NOW)]).toEqual([time(last), time(next)]);
});

it.each(["cron(0 8 L-2 * ? *)", "cron(0 8 * *)", "rate(0 days)", "at(noon)", ""])("%j is unreadable", (schedule) => {
  const action = { name: "test", schedule, createdAt };
  expect([isReadable(action, NOW), lastRun(action, NOW), nextRun(action, NOW)]).toEqual([false, undefined, undefined]);
});
