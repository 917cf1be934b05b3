import { expect, it } from "vitest";
import { firstRequests, spilledLoad } from "../waker/crowds.ts";

it("serves 2,000 first requests", async () => {
  expect(await firstRequests(2000)).toEqual({ "200 from eu-west-1": 2000 });
});

it("spills four minutes of 150 requests a second that take a second each", async () => {
  expect(await spilledLoad(240)).toEqual({ "200 from us-east-1": 36_000 });
});
