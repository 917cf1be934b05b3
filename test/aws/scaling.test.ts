import { expect, test } from "vitest";
import { describeGroup, raiseMinimum } from "../../shared/aws/groups.ts";
import { describeScalingTargets, scaledToZeroAt, scalingGoal, scalingTags } from "../../shared/aws/scaling.ts";
import { fake } from "./fake.ts";

test("a group behind an empty page is found, and its warm pool is not counted", async () => {
  const states = ["Pending:Wait", "InService", "Terminating:Wait", "Warmed:Stopped", "Warmed:Terminating", "Standby"];
  const group = {
    AutoScalingGroupName: "pool",
    MinSize: 0,
    MaxSize: 9,
    Instances: states.map((LifecycleState) => ({ InstanceId: LifecycleState, LifecycleState })),
    WarmPoolConfiguration: { InstanceReusePolicy: { ReuseOnScaleIn: true } },
  };
  const api = fake({
    DescribeAutoScalingGroups: [{ AutoScalingGroups: [], NextToken: "more" }, { AutoScalingGroups: [group] }],
  });
  expect(await describeGroup(api, "pool")).toMatchObject({
    instanceIds: ["Pending:Wait", "InService"],
    leavingCount: 1,
    reusesWarmInstances: true,
  });
});

test("a raised minimum is never without its tag, which names the steps before it", async () => {
  const api = fake({ CreateOrUpdateTags: [{}], UpdateAutoScalingGroup: [{}] });
  await raiseMinimum(api, "pool", { from: 0, to: 5, via: [4, 2] });
  expect(api.calls.map(({ input }) => input.MinSize ?? input.Tags[0].Value)).toEqual(["0 to 5 via 4 2", 5]);
});

test("scalable targets are asked for fifty at a time, through every page", async () => {
  const target = (ResourceId) => ({ ResourceId, MinCapacity: 1, MaxCapacity: 2 });
  const api = fake({
    DescribeScalableTargets: ({ ResourceIds, NextToken }) =>
      NextToken ? { ScalableTargets: ResourceIds.map(target) } : { NextToken: "more" },
  });
  const names = Array.from({ length: 51 }, (_, index) => ({ cluster: "edge", service: `s${index}` }));
  expect((await describeScalingTargets(api, names)).size).toBe(51);
  expect(api.calls.map(({ input }) => input.ResourceIds.length)).toEqual([50, 50, 1, 1]);
});

test("a scalable target's tags are read by its ARN", async () => {
  const api = fake({
    ListTagsForResource: ({ ResourceARN }) => (ResourceARN === "tagged" ? { Tags: { a: "b" } } : {}),
  });
  expect([await scalingTags(api, "tagged"), await scalingTags(api, "bare")]).toEqual([{ a: "b" }, {}]);
});

test.each([
  [
    { ECSServiceAverageCPUUtilization: 60, ALBRequestCountPerTarget: 600 },
    { metric: "requests", perTask: 600 },
  ],
  [{ ECSServiceAverageCPUUtilization: 60 }, { metric: "cpu", perTask: 60 }],
  [{ ECSServiceAverageCPUUtilizationHighResolution: 50 }, { metric: "cpu", perTask: 50 }],
  [{ ECSServiceAverageMemoryUtilization: 70 }, undefined],
])("policies on %j give the goal %j", async (targets, goal) => {
  const ScalingPolicies = Object.entries(targets).map(([PredefinedMetricType, TargetValue]) => ({
    TargetTrackingScalingPolicyConfiguration: { TargetValue, PredefinedMetricSpecification: { PredefinedMetricType } },
  }));
  const api = fake({
    DescribeScalingPolicies: [
      { ScalingPolicies: [{ PolicyType: "StepScaling" }], NextToken: "more" },
      { ScalingPolicies },
    ],
  });
  expect(await scalingGoal(api, { cluster: "edge", service: "web" })).toEqual(goal);
});

test.each([
  ["a policy's scale-in to 0", {}, 1000],
  ["one that is still in progress", { StatusCode: "InProgress" }, 1000],
  ["one that failed", { StatusCode: "Failed" }, undefined],
  ["one that somebody overrode", { StatusCode: "Overridden" }, undefined],
  ["a scale-in to 10", { Description: "Setting desired count to 10." }, undefined],
  ["a maximum of 0", { Cause: "maximum capacity was set to 0" }, undefined],
])("the time of the last scaling activity, for %s", async (_what, fields, at) => {
  const activity = {
    Description: "Setting desired count to 0.",
    Cause: "monitor alarm TargetTracking-service/edge/web-AlarmLow-1 in state ALARM triggered policy requests",
    StatusCode: "Successful",
    StartTime: new Date(1000),
    ...fields,
  };
  const api = fake({ DescribeScalingActivities: [{ ScalingActivities: [activity] }] });
  expect(await scaledToZeroAt(api, { cluster: "edge", service: "web" })).toBe(at);
});
