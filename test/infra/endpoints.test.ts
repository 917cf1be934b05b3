import { App, Stack } from "aws-cdk-lib";
import { RegionInfo } from "aws-cdk-lib/region-info";
import { describe, expect, test } from "vitest";
import { SpokeNetwork } from "../../infra/network/spoke-network.ts";
import { defaultZones } from "../../infra/network/vpc.ts";
import { configSchema } from "../../shared/api/config.ts";
import { folder } from "../input/files.ts";
import { Template } from "./template.ts";

function networkIn(region, network) {
  const env = { account: "111111111111", region };
  const create = { certificates: [`arn:aws:acm:${region}:111111111111:certificate/1`] };
  const config = configSchema.parse({
    hub: env,
    spokes: [{ name: "home", ...env, network, loadBalancers: [{ name: "edge", create }] }],
  });
  const app = new App({ outdir: `${folder}/${region}` });
  new SpokeNetwork(new Stack(app, "Network", { env }), "Network", { config, name: "home" });
  return new Template(app.synth().getStackByName("Network").template, env);
}

describe("a spoke's interface endpoints", () => {
  const REFUSING = ["email-smtp", "iot.data", "transfer.server", "appmesh-envoy-management", "apprunner.requests"];
  const stack = networkIn("eu-west-1", {
    endpoints: [...REFUSING, "sqs", "cassandra", "qbusiness", "unheard-of", "listed"],
    endpointsWithoutPolicy: ["listed"],
  });
  const endpoints = stack.all("AWS::EC2::VPCEndpoint").filter(({ VpcEndpointType }) => VpcEndpointType === "Interface");
  const namesOf = (chosen) => chosen.map(({ ServiceName }) => ServiceName.replace("com.amazonaws.eu-west-1.", ""));

  test("have a policy unless their service refuses one", () => {
    expect(namesOf(endpoints.filter(({ PolicyDocument }) => !PolicyDocument))).toEqual([...REFUSING, "listed"]);
  });

  test("keep the policy of one that only the waker uses", () => {
    expect(() => networkIn("eu-west-1", { endpointsWithoutPolicy: ["ecs"] })).toThrow("is not among the endpoints");
  });

  test("let Fargate pull the waker's image and write its log, even if no workload asks for that", () => {
    const passed = (name) =>
      endpoints.find((each) => each.ServiceName.endsWith(name)).PolicyDocument.Statement[0].Action;
    for (const name of [".ecr.api", ".ecr.dkr"]) expect(passed(name)).toContain("ecr:BatchGetImage");
    expect(passed(".logs")).toEqual(["logs:CreateLogStream", "logs:PutLogEvents"]);
  });

  test("have the service's real name, and private DNS where it has any", () => {
    expect(namesOf(endpoints)).toContain("aws.api.eu-west-1.qbusiness");
    expect(namesOf(endpoints.filter(({ PrivateDnsEnabled }) => !PrivateDnsEnabled))).toEqual(["iot.data"]);
  });

  test("are open to tasks on their services' ports", () => {
    const ports = (type) => stack.all(`AWS::EC2::SecurityGroup${type}`, "TaskstoAWS").map(({ ToPort }) => ToPort);
    for (const type of ["Ingress", "Egress"]) expect(ports(type)).toEqual([443, 465, 587, 8883, 9142]);
  });
});

test("a spoke in an opt-in region gets that region's zones and endpoints, and a bucket that ELB can log to", () => {
  const stack = networkIn("il-central-1", {});
  expect(RegionInfo.get("il-central-1").isOptInRegion).toBe(true);
  expect(new Set(stack.all("AWS::EC2::Subnet").map((each) => each.AvailabilityZoneId))).toEqual(
    new Set(["ilc1-az1", "ilc1-az2"]),
  );
  expect(["af-south-1", "me-central-1"].map((region) => defaultZones(region)[0])).toEqual(["afs1-az1", "mec1-az1"]);
  for (const { ServiceName } of stack.all("AWS::EC2::VPCEndpoint")) expect(ServiceName).toContain(".il-central-1.");
  expect(JSON.stringify(stack.all("AWS::S3::BucketPolicy"))).toContain("logdelivery.elasticloadbalancing");
});
