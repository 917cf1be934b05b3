import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { Metrics } from "@aws-lambda-powertools/metrics";
import { ApplicationAutoScalingClient, RegisterScalableTargetCommand } from "@aws-sdk/client-application-auto-scaling";
import { AutoScalingClient } from "@aws-sdk/client-auto-scaling";
import { CloudWatchClient } from "@aws-sdk/client-cloudwatch";
import { EC2Client } from "@aws-sdk/client-ec2";
import { ECSClient } from "@aws-sdk/client-ecs";
import {
  AddTagsCommand,
  ElasticLoadBalancingV2Client,
  RegisterTargetsCommand,
} from "@aws-sdk/client-elastic-load-balancing-v2";
import { SSMClient } from "@aws-sdk/client-ssm";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { TAGS, wakerArn } from "../../shared/api/names.ts";
import { parameterName, parameterValue } from "../../shared/api/restore-record.ts";
import { MINUTE } from "../../shared/api/time.ts";
import { describeGroup, markGroup } from "../../shared/aws/groups.ts";
import { tagList } from "../../shared/aws/replies.ts";
import { putRestoreParameter } from "../../shared/aws/restore-parameters.ts";
import { createRule, describeRules } from "../../shared/aws/rules.ts";
import { describeScaling, setScaling } from "../../shared/aws/scaling.ts";
import { describeService } from "../../shared/aws/services.ts";
import { createWakerGroup, findWakerGroup } from "../../shared/aws/target-groups.ts";
import { readLeftovers } from "../../shared/operate/restore/leftovers.ts";
import { MemoryWakerStore } from "../../shared/store/memory-waker-store.ts";
import { ALL_SUSPENDED } from "../../shared/targets/ecs-service/scaling.ts";
import { createEntrance, createGroup, createNetwork, createService } from "../aws/on-moto/fixtures.ts";
import { synthesized } from "../infra/synthesize.ts";
import { MOTO, MOTO_ACCOUNT, startMoto } from "../support/moto.ts";
import { OFFLINE } from "../support/offline.ts";
import { program } from "../support/program.ts";
import { claim, TestWorld } from "../support/world.ts";

const sections = readFileSync(join(import.meta.dirname, "../../docs/runbooks.md"), "utf8").split(/^## /m);
const section = (title) => sections.find((text) => text.startsWith(`${title}\n`));

describe("ebb's alarms", () => {
  let alarms = [];
  beforeAll(async () => {
    alarms = Object.values((await synthesized()).stacks).flatMap((stack) => stack.all("AWS::CloudWatch::Alarm"));
  }, 5 * MINUTE);

  test("each names its runbook, and each runbook has its alarm", () => {
    const runbooks = sections.map((text) => text.split("\n")[0]).filter((title) => title.startsWith("ebb-"));
    expect([...new Set(alarms.map(({ AlarmName }) => AlarmName))].sort()).toEqual(runbooks.sort());
    const unlinked = alarms.filter(
      ({ AlarmName, AlarmDescription }) => !AlarmDescription?.endsWith(`docs/runbooks.md#${AlarmName}`),
    );
    expect(unlinked).toEqual([]);
  });

  test("missed wake deadlines emit the metrics that two of them watch", async () => {
    const emitted = new Set();
    const { addMetric } = Metrics.prototype;
    const spy = vi.spyOn(Metrics.prototype, "addMetric").mockImplementation(function (...given) {
      const { _aws, service } = addMetric.apply(this, given).serializeMetrics();
      emitted.add(`${_aws.CloudWatchMetrics[0].Namespace} ${service} ${given[0]}`);
      return this;
    });
    onTestFinished(() => spy.mockRestore());
    const watchedBy = (name) => {
      const { Namespace, Dimensions, MetricName } = alarms.find(({ AlarmName }) => AlarmName === name);
      return `${Namespace} ${Dimensions[0].Value} ${MetricName}`;
    };
    const raised = () => ["ebb-wake-failed", "ebb-sleeping-stopped"].filter((name) => emitted.has(watchedBy(name)));

    const world = new TestWorld();
    const named = (name) => claim({ spokes: [{ name: "eu-west-1", cluster: "apps", service: name }] }, { name });
    const workloads = ["web", "cart"].flatMap((name) => world.enrol(named(name), { capacity: "fargate" }));
    await world.until(() => workloads.every(({ service }) => service.tasks.size === 0));
    for (const workload of workloads) {
      workload.service.crashing = true;
      world.traffic(workload, 12);
    }
    await world.runFor(9 * MINUTE);
    expect(raised()).toEqual([]);
    await world.runFor(4 * MINUTE);
    expect(raised()).toEqual(["ebb-wake-failed", "ebb-sleeping-stopped"]);
  });
});

describe.skipIf(!MOTO)("a sleeping service on moto", () => {
  const saved = {
    desiredCount: 3,
    scaling: { min: 2, suspended: { scaleIn: false, scaleOut: false, scheduled: true } },
  };
  const OLD_TAGS = { "ebb.dev/desired-count": "3", "ebb.dev/min-capacity": "2", "ebb.dev/suspended": "scheduled" };
  const PLACES = [
    ["Parameter Store", "apps"],
    ["an earlier release's tags", "old"],
  ];
  const conditions = [{ field: "path-pattern", values: ["*"], regexes: [], query: [] }];
  const scene = {};

  async function putToSleep(apis, network, cluster, keepRecord) {
    const { groupArn, listenerArn } = await createEntrance(apis, network, cluster);
    const name = await createService(apis, cluster, { desiredCount: 0 });
    await apis.elb.send(
      new RegisterTargetsCommand({ TargetGroupArn: groupArn, Targets: [{ Id: "10.0.0.9", Port: 80 }] }),
    );
    const target = {
      ServiceNamespace: "ecs",
      ScalableDimension: "ecs:service:DesiredCount",
      ResourceId: `service/${cluster}/web`,
    };
    await apis.appScaling.send(new RegisterScalableTargetCommand({ ...target, MinCapacity: 2, MaxCapacity: 9 }));
    await setScaling(apis.appScaling, name, 0, ALL_SUSPENDED);
    const identity = { claim: `shop/${cluster}`, ...name, appGroupArn: groupArn };
    await createWakerGroup(apis.elb, identity, wakerArn({ account: MOTO_ACCOUNT, region: "us-east-1" }));
    const waker = await findWakerGroup(apis.elb, identity);
    await keepRecord(identity, waker.arn);
    await createRule(apis.elb, identity.claim, { listenerArn, priority: 7, conditions, wakerGroupArn: waker.arn });
    await createGroup(apis, network, cluster);
    await markGroup(apis.autoScaling, cluster, TAGS.desiredCapacity, `3 in ${cluster}`);
    return async () => ({
      hosts: (await describeGroup(apis.autoScaling, cluster)).desired,
      count: (await describeService(apis.ecs, name)).desiredCount,
      scaling: await describeScaling(apis.appScaling, name),
      rules: (await describeRules(apis.elb, listenerArn)).length,
    });
  }

  beforeAll(async () => {
    scene.moto = await startMoto();
    const clients = {
      ecs: ECSClient,
      elb: ElasticLoadBalancingV2Client,
      appScaling: ApplicationAutoScalingClient,
      ec2: EC2Client,
      ssm: SSMClient,
      autoScaling: AutoScalingClient,
      cloudWatch: CloudWatchClient,
    };
    scene.apis = Object.fromEntries(
      Object.entries(clients).map(([name, Client]) => [name, new Client(scene.moto.settings())]),
    );
    const network = await createNetwork(scene.apis);
    const inParameter = (identity) =>
      putRestoreParameter(
        scene.apis.ssm,
        parameterName(identity, "saved"),
        parameterValue(identity.claim, "saved", saved),
      );
    const inTags = (_, arn) =>
      scene.apis.elb.send(new AddTagsCommand({ ResourceArns: [arn], Tags: tagList(OLD_TAGS) }));
    scene.other = await putToSleep(scene.apis, network, "other", inParameter);
    scene.apps = await putToSleep(scene.apis, network, "apps", inParameter);
    scene.old = await putToSleep(scene.apis, network, "old", inTags);
  }, 2 * MINUTE);
  afterAll(() => scene.moto?.stop());

  test.each(PLACES)("is found by ebb restore from %s", async (_, name) => {
    const { services } = await readLeftovers({ ...scene.apis, wakerStore: new MemoryWakerStore() }, []);
    expect(services.find(({ cluster }) => cluster === name)).toMatchObject({
      view: { desiredCount: 0 },
      record: { saved },
      groups: [{ claim: `shop/${name}`, rules: [{ priority: 7 }], foreignRules: [], appIsHealthy: true }],
    });
  });

  test.skipIf(!program("aws")).each(PLACES)(
    "is woken from %s by the runbook's commands, and its neighbour is not",
    { timeout: 5 * MINUTE },
    async (_, name) => {
      const blocks = [...section("Wake a service with the AWS CLI alone").matchAll(/```sh\n(.*?)```/gs)].map(
        ([, block]) => block,
      );
      const settings = {
        PATH: `${dirname(program("aws"))}${delimiter}${process.env.PATH}`,
        AWS_ENDPOINT_URL: scene.moto.endpoint,
        AWS_DEFAULT_REGION: OFFLINE.AWS_REGION,
        CLUSTER: name,
        SERVICE: "web",
      };
      await promisify(execFile)("sh", ["-eu", "-c", blocks.join("")], {
        env: { ...process.env, ...OFFLINE, ...settings },
      });
      expect(await scene[name]()).toMatchObject({ count: 3, hosts: 3, scaling: saved.scaling, rules: 1 });
      expect(await scene.other()).toMatchObject({ count: 0, hosts: 2, scaling: { min: 0 }, rules: 2 });
    },
  );
});
