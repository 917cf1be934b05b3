import { readFileSync } from "node:fs";
import { App, Validations } from "aws-cdk-lib";
import { AwsSolutionsChecks } from "cdk-nag";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { packagePath } from "../../infra/common/package.ts";
import { addStacks } from "../../infra/index.ts";
import { configSchema } from "../../shared/api/config.ts";
import { folder } from "../input/files.ts";
import { startKube } from "../support/kube.ts";
import { program } from "../support/program.ts";
import { allows, roleIn } from "./iam.ts";
import { NEW, synthesized } from "./synthesize.ts";
import { Template } from "./template.ts";

const { context } = JSON.parse(readFileSync(packagePath("cdk.json"), "utf8"));
const example = parse(readFileSync(packagePath(NEW), "utf8"));
const { account, region: PRIMARY } = example.hub;
const STANDBY = "us-west-2";
const withStandby = (standby, hub = example.hub) => ({ ...example, hub: { ...hub, standby } });
const table = (region, name, owner = account) => `arn:aws:dynamodb:${region}:${owner}:table/${name}`;

/** The example's stacks with a standby cluster. A finding of the validations throws. */
function stacksWith(cluster, validate) {
  const outdir = `${folder}/${validate}`;
  const app = new App({ outdir, context: { ...context, "aws:cdk:bundling-stacks": [] } });
  addStacks(app, configSchema.parse(withStandby({ region: STANDBY, cluster })));
  if (validate) Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  const stacks = {};
  for (const { stackName, template, environment, dependencies } of app.synth({ skipValidation: !validate }).stacks) {
    stacks[stackName] = new Template(template, environment, stacks);
    stacks[stackName].after = dependencies.map(({ id }) => id);
  }
  return stacks;
}

const before = (await synthesized()).stacks;
const stacks = stacksWith({}, true);
const promoted = stacksWith({ promoted: true }, false);
const [primary, standby] = [stacks["ebb-control-plane"], stacks["ebb-control-plane-standby"]];
const spoke = stacks["ebb-spoke-eu-west-1"];

describe("adding a standby", () => {
  test("removes or retypes no resource, and changes nothing of a table but its stream", () => {
    const typesIn = ({ raw }) =>
      Object.fromEntries(
        Object.entries(raw.Resources).flatMap(([id, { Type }]) => (/Metadata/.test(Type) ? [] : [[id, Type]])),
      );
    for (const name of Object.keys(before)) expect(typesIn(stacks[name]), name).toMatchObject(typesIn(before[name]));
    const StreamSpecification = { StreamViewType: "NEW_AND_OLD_IMAGES" };
    expect(primary.all("AWS::DynamoDB::Table")).toEqual(
      before["ebb-control-plane"].all("AWS::DynamoDB::Table").map((each) => ({ ...each, StreamSpecification })),
    );
  });

  test("replicates each table to the other region, and keeps the replicas if it is removed", () => {
    expect(primary.all("Custom::DynamoDBReplica")).toMatchObject(
      ["ebb-state", "ebb-audit"].map((TableName) => ({ TableName, Region: STANDBY, SkipReplicaDeletion: true })),
    );
    const { TableName, Replicas } = standby.one("AWS::DynamoDB::GlobalTable");
    expect([TableName, ...Replicas.map(({ Region }) => Region).sort()]).toEqual([
      "ebb-state-standby",
      PRIMARY,
      STANDBY,
    ]);
  });

  test("does not lock the hub out of a spoke that is deployed after it", () => {
    const resource = table("eu-west-1", "ebb-waker", spoke.account);
    const request = { action: "dynamodb:GetItem", resource, context: { "dynamodb:LeadingKeys": ["hub"] } };
    expect(allows(roleIn(before["ebb-spoke-eu-west-1"], "SpokeRole").statements, request)).toBe(true);
  });

  test("orders the stacks, and leaves the standby's free of any reference to the primary's region", () => {
    expect(standby.after).toContain("ebb-control-plane");
    expect(spoke.after).toContain("ebb-control-plane-standby");
    expect(stacks["ebb-hub"].after).toContain("ebb-hub-standby");
    expect(JSON.stringify(promoted["ebb-hub-standby"].raw)).not.toContain(PRIMARY);
  });

  test.each([
    [{ region: PRIMARY }, example.hub, "is the hub's own region"],
    [{ region: "cn-north-1" }, example.hub, "another AWS partition"],
    [{ region: STANDBY, cluster: {} }, { account, region: PRIMARY }, "copies hub.cluster, which is missing"],
    [{ region: STANDBY, cluster: {}, existingCluster: { name: "mine" } }, example.hub, "Keep one of the two"],
  ])("is refused where it could not work: %j", (settings, hub, message) => {
    expect(() => configSchema.parse(withStandby(settings, hub))).toThrow(message);
  });
});

describe("with two hubs", () => {
  const TABLES = [PRIMARY, STANDBY].flatMap((region) =>
    ["ebb-state", "ebb-state-standby", "ebb-audit"].map((name) => table(region, name)),
  );
  const permitted = (statements, action) => TABLES.filter((resource) => allows(statements, { action, resource }));

  test.each([
    [PRIMARY, primary, "ebb-state", undefined],
    [STANDBY, standby, "ebb-state-standby", "true"],
  ])("the one in %s writes only its own state table, and may enter the spokes", (region, stack, name, flag) => {
    const reconcile = roleIn(stack, "ReconcileRole");
    expect(permitted(reconcile.statements, "dynamodb:UpdateItem")).toEqual([table(region, name)]);
    expect(permitted(reconcile.statements, "dynamodb:PutItem")).toEqual([table(region, "ebb-audit")]);
    expect(permitted(roleIn(stack, "SweepRole").statements, "dynamodb:GetItem")).toEqual([table(region, name)]);
    const { Variables } = stack.one("AWS::Lambda::Function", "Reconcile").Environment;
    expect([Variables.EBB_STATE_TABLE, Variables.EBB_STANDBY]).toEqual([name, flag]);
    const entry = { action: "sts:AssumeRole", context: { "sts:RoleSessionName": "ebb-reconcile" } };
    expect(allows(roleIn(spoke, "SpokeRole").trust, { ...entry, principal: reconcile.arn })).toBe(true);
  });

  test("a spoke sends every event to both", () => {
    const buses = [PRIMARY, STANDBY].map((region) => `arn:aws:events:${region}:${account}:event-bus/ebb`);
    const forwarder = roleIn(spoke, "ForwardingRole");
    const rules = spoke.all("AWS::Events::Rule", "Forwarding");
    expect(new Set(rules.map(({ Targets }) => Targets.map(({ Arn }) => Arn).join()))).toEqual(new Set([buses.join()]));
    for (const resource of buses)
      expect(allows(forwarder.statements, { action: "events:PutEvents", resource })).toBe(true);
    expect(JSON.stringify(standby.one("AWS::Events::EventBus").Policy)).toContain(forwarder.arn);
  });

  test("only a hub or an operator may change a spoke's leader record", () => {
    const resource = table("eu-west-1", "ebb-waker", spoke.account);
    const request = { action: "dynamodb:PutItem", resource, context: { "dynamodb:LeadingKeys": ["hub"] } };
    const roles = ["SpokeRole", "OperatorRole", "AuditorRole", "WakerTaskRole"];
    expect(roles.filter((role) => allows(roleIn(spoke, role).statements, request))).toEqual(roles.slice(0, 2));
  });

  test("the failover policy reads the replicas and writes each table only in its own region", () => {
    const { Statement } = standby.one("AWS::IAM::ManagedPolicy", "Failover").PolicyDocument;
    const own = [table(PRIMARY, "ebb-state"), table(STANDBY, "ebb-state-standby")];
    for (const verb of ["Put", "Update", "Delete"]) expect(permitted(Statement, `dynamodb:${verb}Item`)).toEqual(own);
    expect(permitted(Statement, "dynamodb:Scan")).toEqual([
      table(PRIMARY, "ebb-state-standby"),
      table(STANDBY, "ebb-state"),
    ]);
  });
});

describe("the standby cluster", () => {
  const values = (stack, release) =>
    JSON.parse(stack.all("Custom::AWSCDK-EKS-HelmChart").find(({ Release }) => Release === release).Values);
  const objects = (stack, kind) =>
    stack
      .all("Custom::AWSCDK-EKS-KubernetesResource")
      .flatMap(({ Manifest }) => JSON.parse(Manifest))
      .filter((object) => object.kind === kind);
  const stopped = (stack) => [
    ...new Set([
      values(stack, "argocd").controller?.replicas === 0,
      ...objects(stack, "DeploymentRuntimeConfig").map(({ spec }) => spec.deploymentTemplate.spec.replicas === 0),
    ]),
  ];
  const restore = parse(readFileSync(packagePath("examples/standby-restore.yaml"), "utf8"));

  test("runs no provider, function or Argo CD controller until it is promoted, and then the primary runs none", () => {
    const clusters = [stacks, promoted].flatMap((each) => [each["ebb-hub"], each["ebb-hub-standby"]]);
    expect(clusters.map(stopped)).toEqual([[false], [true], [true], [false]]);
    const trusted = (all) =>
      [PRIMARY, STANDBY].filter((region) =>
        allows(roleIn(all[`ebb-account-${spoke.account}`], "AccessRole").trust, {
          action: "sts:AssumeRole",
          principal: `arn:aws:iam::${account}:role/ebb-crossplane-${region}`,
        }),
      );
    expect([trusted(stacks), trusted(promoted)]).toEqual([[PRIMARY, STANDBY], [STANDBY]]);
  });

  test("starts them only after the restore has ended", () => {
    const cluster = promoted["ebb-hub-standby"];
    const wait = cluster.one("Custom::AWSCDK-EKS-KubernetesObjectValue");
    const starting = Object.keys(cluster.raw.Resources).filter((id) =>
      /Crossplane(Providers|Functions)|ArgoCdargocd/.test(id),
    );
    expect(starting.map((id) => cluster.orders(wait.id, id))).toEqual([true, true, true]);
  });

  test.skipIf(!program("kube-apiserver"))(
    "does not take a restore that failed, or another one, for it",
    async () => {
      const wait = promoted["ebb-hub-standby"].one("Custom::AWSCDK-EKS-KubernetesObjectValue");
      const kube = await startKube(program);
      onTestFinished(() => kube.stop());
      const apply = (object) =>
        kube.kubectl(["apply", "--validate=false", "-f", "-"], { input: JSON.stringify(object) });
      const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
      await apply({
        apiVersion: "apiextensions.k8s.io/v1",
        kind: "CustomResourceDefinition",
        metadata: { name: "restores.velero.io" },
        spec: {
          group: "velero.io",
          scope: "Namespaced",
          names: { kind: "Restore", plural: "restores" },
          versions: [{ name: "v1", served: true, storage: true, schema }],
        },
      });
      await kube.kubectl(["wait", "--for=condition=Established", "crd", "--all", "--timeout=120s"]);
      await kube.kubectl(["create", "namespace", restore.metadata.namespace]);
      const passesAfter = async (name, phase) => {
        const status = { phase, completionTimestamp: "2026-01-05T10:00:00Z" };
        await apply({ ...restore, metadata: { ...restore.metadata, name }, status });
        // The CDK's handler runs this until it prints something.
        const get = ["get", "-n", wait.ObjectNamespace, wait.ObjectType, wait.ObjectName];
        return (await kube.kubectl([...get, `-o=jsonpath={${wait.JsonPath}}`])) !== "";
      };
      expect(await passesAfter("other", "Completed")).toBe(false);
      expect(await passesAfter(restore.metadata.name, "PartiallyFailed")).toBe(false);
      expect(await passesAfter(restore.metadata.name, "Completed")).toBe(true);
    },
    120_000,
  );

  test("reads the primary's backups in its own region, and cannot mistake its own for them", () => {
    const [home, cluster] = [stacks["ebb-hub"], stacks["ebb-hub-standby"]];
    const copies = cluster.one("AWS::S3::Bucket", "Copies");
    const [{ Destination }] = home.one("AWS::S3::Bucket", "Backups").ReplicationConfiguration.Rules;
    expect(Destination.Bucket).toBe(`arn:aws:s3:::${copies.BucketName}`);
    expect(values(cluster, "velero").configuration.backupStorageLocation).toContainEqual(
      expect.objectContaining({ bucket: copies.id, accessMode: "ReadOnly", config: { region: STANDBY } }),
    );
    const restored = (stack) =>
      objects(stack, "Schedule").map(({ metadata }) => metadata.name === restore.spec.scheduleName);
    expect([restored(home), restored(cluster)]).toEqual([[true], [false]]);
  });

  test("has a bridge that talks to the standby, and the same platform APIs", () => {
    expect(values(stacks["ebb-hub-standby"], "ebb").aws).toMatchObject({
      region: STANDBY,
      stateTable: "ebb-state-standby",
    });
    for (const kind of ["CompositeResourceDefinition", "EnvironmentConfig", "ClusterProviderConfig"]) {
      expect(objects(stacks["ebb-platform"], kind)).not.toEqual([]);
      expect(objects(stacks["ebb-platform-standby"], kind)).toEqual(objects(stacks["ebb-platform"], kind));
    }
  });
});
