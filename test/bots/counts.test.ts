import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../shared/api/time.ts";
import { withoutMonitors } from "../../shared/demand/requests/declared.ts";
import { sortedByLogs } from "../../shared/demand/requests/logged.ts";

const digits = (text) => [...text].map(Number);

it.each([
  ["a monitor on time", 1, "111111111111", "000000000000"],
  ["a call that is late, and one that is early", 1, "110211112011", "000000000000"],
  ["one request beside it", 1, "111112111111", "000001000000"],
  ["a person where the monitor is silent", 1, "100001000020", "100001000020"],
  ["a monitor that has only just begun", 1, "000000011111", "000000011111"],
  ["a rate that is overstated", 2, "111111111111", "111111111111"],
  ["a slow monitor", 0.2, "1000010000100001", "0000000000000000"],
  ["a person where a slow monitor is silent", 0.2, "0000000000100000", "0000000000100000"],
])("without logs, %s", (_, requestsPerMinute, counts, left) => {
  expect(withoutMonitors(digits(counts), [{ requestsPerMinute }], counts.length).join("")).toBe(left);
});

describe("with logs", () => {
  const bot = (at, client = "a") => ({ at, demand: false, sender: "bot", client });
  const everyMinute = (minutes, offset = 30 * SECOND, client) =>
    Array.from({ length: minutes }, (_, minute) => bot(minute * MINUTE + offset, client));
  const sorted = (counts, logged) => {
    const { used, awaited } = sortedByLogs({ start: 0, counts: digits(counts) }, logged, counts.length * MINUTE - 1);
    return [used.join(""), awaited.join("")].map((each) => each.replace(/^0+$/, "none"));
  };

  it("a steady monitor's latest calls need no entry yet, and a request beside them does", () => {
    expect(sorted("11111111111111100", everyMinute(11))).toEqual(["none", "none"]);
    expect(sorted("11111111111121100", everyMinute(11))).toEqual(["none", "00000000000010000"]);
  });

  it("a monitor that has missed a call accounts for nothing after it", () => {
    expect(sorted("11111111111001000", everyMinute(11))).toEqual(["none", "00000000000001000"]);
  });

  it("a monitor may be steady only in each of its places", () => {
    const logged = [...everyMinute(11), ...everyMinute(11, 40 * SECOND, "b")];
    expect(sorted("22222222222222200", logged)).toEqual(["none", "none"]);
  });

  it("a bot that comes at random accounts for nothing that is not logged", () => {
    const logged = [0.5, 3.5, 4.5, 10.5].map((minute) => bot(minute * MINUTE));
    expect(sorted("10011000001001000", logged)).toEqual(["none", "00000000000001000"]);
  });

  it("entries that are overdue leave their requests as use", () => {
    expect(sorted("11111111111111100", everyMinute(6))).toEqual(["00000011000000000", "00000000111111100"]);
  });

  it("an entry may be in the minute beside its count, but takes nothing from any other", () => {
    expect(sorted("01000000000000000", [bot(59 * SECOND)])).toEqual(["none", "none"]);
    expect(sorted("01000000000000000", [bot(30 * SECOND)])).toEqual(["01000000000000000", "none"]);
  });

  it("a person counts before the metric shows them", () => {
    expect(sorted("00000000000000000", [{ ...bot(16 * MINUTE), demand: true }])[0]).toBe("00000000000000001");
  });
});
