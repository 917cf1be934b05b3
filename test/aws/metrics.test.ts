import { expect, test } from "vitest";
import { MINUTE } from "../../shared/api/time.ts";
import { flowDimensions, readTraffic } from "../../shared/aws/metrics.ts";
import { fake } from "./fake.ts";

const START = Date.UTC(2026, 0, 13, 9);
const source = { loadBalancerArn: "arn:loadbalancer/app/edge/1", groupArn: "arn:targetgroup/web/2" };
const QUERY = {
  from: START,
  now: START + 2 * MINUTE,
  direct: [source],
  viaWaker: [],
  connections: [],
  cpuOf: undefined,
};

const result = (StatusCode, points = {}, fields = {}) => ({
  Id: "direct0",
  StatusCode,
  Timestamps: Object.keys(points).map((minute) => new Date(START + minute * MINUTE)),
  Values: Object.values(points),
  ...fields,
});
const pages = (...results) =>
  results.map((each, index) => ({
    MetricDataResults: [each],
    NextToken: index + 1 < results.length ? "more" : undefined,
  }));
const read = (GetMetricData, query) => readTraffic(fake({ GetMetricData }), { ...QUERY, ...query });

test("a complete answer with no points is silence", async () => {
  expect(await read(pages(result("Complete")))).toMatchObject({ direct: [0, 0, 0], meanCpuPercent: undefined });
});

test("partial pages that end in a complete one are joined", async () => {
  const api = fake({ GetMetricData: pages(result("PartialData", { 2: 4 }), result("Complete", { 0: 1 })) });
  expect((await readTraffic(api, QUERY)).direct).toEqual([1, 0, 4]);
  expect(api.calls.map(({ input }) => input.NextToken)).toEqual([undefined, "more"]);
});

const warning = { Messages: [{ Code: "MaxQueryTimeRangeExceed", Value: "cut" }] };
test.each([
  ["PartialData", pages(result("PartialData"))],
  ["InternalError", pages(result("InternalError"))],
  ["InternalError", pages(result("InternalError"), result("Complete"))],
  ["Forbidden", pages(result("Forbidden"))],
  ["no status", pages(result(undefined))],
  ["no result", pages(result("Complete", {}, { Id: "another" }))],
  ["MaxQueryTimeRangeExceed", [{ MetricDataResults: [result("Complete")], ...warning }]],
  ["MaxQueryTimeRangeExceed", pages(result("Complete", {}, warning))],
])("%s is never read as silence (%#)", async (cause, replies) => {
  await expect(read(replies)).rejects.toThrow(cause);
});

test("connections are read by the minute, those open apart from those opened", async () => {
  const open = [result("Complete", { 0: 9, 2: 2 }, { Id: "active0" }), result("Complete", { 0: 7 }, { Id: "opened0" })];
  const traffic = await read([{ MetricDataResults: [result("Complete"), ...open] }], { connections: [source] });
  expect(traffic.connections).toEqual({ active: [9, 0, 2], opened: [7, 0, 0] });
});

test("a Network Load Balancer's flows are counted for the group across zones, or else for the whole of it", async () => {
  const network = { ...source, loadBalancerArn: "arn:loadbalancer/net/edge/1" };
  const own = { LoadBalancer: "net/edge/1", TargetGroup: "targetgroup/web/2" };
  const listing = (...series) => {
    const Metrics = series.map((each) => ({
      Dimensions: Object.entries(each).map(([Name, Value]) => ({ Name, Value })),
    }));
    return fake({ ListMetrics: [{ Metrics }] });
  };
  const zonal = { ...own, AvailabilityZone: "eu-west-1a" };
  expect(await flowDimensions(listing(zonal, own), network)).toEqual(own);
  expect(await flowDimensions(listing(zonal), network)).toEqual({ LoadBalancer: "net/edge/1" });
});
