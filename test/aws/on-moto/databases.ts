import { PutMetricDataCommand } from "@aws-sdk/client-cloudwatch";
import { RegisterTaskDefinitionCommand } from "@aws-sdk/client-ecs";
import {
  CreateDBClusterCommand,
  CreateDBInstanceCommand,
  CreateDBInstanceReadReplicaCommand,
} from "@aws-sdk/client-rds";
import { PutParameterCommand } from "@aws-sdk/client-ssm";
import { expect, test } from "vitest";
import { TAGS } from "../../../shared/api/names.ts";
import { MINUTE, startOfMinute } from "../../../shared/api/time.ts";
import { readConnections } from "../../../shared/aws/database-connections.ts";
import {
  databaseStopsIn,
  deleteDatabaseStop,
  putDatabaseStop,
  readDatabaseStops,
} from "../../../shared/aws/database-stops.ts";
import { describeDatabase, startDatabase, stopDatabase } from "../../../shared/aws/databases.ts";
import { listRestoreParameters } from "../../../shared/aws/restore-parameters.ts";
import { databasesOfTask } from "../../../shared/aws/task-databases.ts";

const Tags = [{ Key: TAGS.namespace, Value: "shop" }];
const LOGIN = { MasterUsername: "owner", MasterUserPassword: "not-a-secret" };

export function databaseTests({ apis, owner }) {
  const describe = (name) => describeDatabase(apis.rds, name);
  const addInstance = (DBInstanceIdentifier, fields) =>
    owner.rds.send(
      new CreateDBInstanceCommand({
        DBInstanceIdentifier,
        Engine: "postgres",
        DBInstanceClass: "db.t4g.medium",
        ...fields,
      }),
    );
  const addCluster = async (DBClusterIdentifier, DBInstanceClass, fields) => {
    const aurora = { DBClusterIdentifier, Engine: "aurora-postgresql" };
    await owner.rds.send(new CreateDBClusterCommand({ ...aurora, ...LOGIN, Tags, ...fields }));
    await addInstance(`${DBClusterIdentifier}-1`, { ...aurora, DBInstanceClass });
  };

  test("an instance and a cluster are found by name, stopped, and started twice", async () => {
    await addInstance("orders", { ...LOGIN, Tags, MultiAZ: true });
    await addCluster("ledger", "db.r6g.large");
    const instances = {
      orders: [{ name: "orders", instanceClass: "db.t4g.medium", multiAz: true }],
      ledger: [{ name: "ledger-1", instanceClass: "db.r6g.large", multiAz: false }],
    };
    for (const [name, kind] of Object.entries({ orders: "instance", ledger: "cluster" })) {
      const view = await describe(name);
      const stoppable = { namespace: "shop", status: "available", unstoppable: undefined, pausesItself: false };
      expect(view).toMatchObject({ kind, instances: instances[name], ...stoppable });
      await stopDatabase(apis.rds, view);
      expect((await describe(name)).status).toBe("stopped");
      await startDatabase(apis.rds, view);
      await startDatabase(apis.rds, view);
      expect((await describe(name)).status).toBe("available");
    }
    expect(await describe("none")).toBeUndefined();
  });

  test("a replica, its source and a cluster's instance cannot be stopped, and Serverless v2 may pause itself", async () => {
    await addInstance("source", LOGIN);
    const replica = { DBInstanceIdentifier: "copy", SourceDBInstanceIdentifier: "source" };
    await owner.rds.send(new CreateDBInstanceReadReplicaCommand(replica));
    await addCluster("elastic", "db.serverless", {
      ServerlessV2ScalingConfiguration: { MinCapacity: 0, MaxCapacity: 4 },
    });
    const views = await Promise.all(["source", "copy", "elastic-1"].map(describe));
    expect(views.map(({ unstoppable }) => unstoppable)).toEqual([
      "has a read replica",
      "is a read replica",
      "stops only with its cluster, elastic",
    ]);
    expect((await describe("elastic")).pausesItself).toBe(true);
  });

  test("connections count as reported only while every instance reports", async () => {
    const now = startOfMinute(Date.now());
    const point = (Value, name, minutes) => ({
      MetricName: "DatabaseConnections",
      Dimensions: [{ Name: "DBInstanceIdentifier", Value: name }],
      Timestamp: new Date(now - minutes * MINUTE),
      Value,
    });
    const MetricData = [point(3, "writer", 6), point(0, "writer", 2), point(0, "reader", 4)];
    await owner.cloudWatch.send(new PutMetricDataCommand({ Namespace: "AWS/RDS", MetricData }));
    const read = (...names) =>
      readConnections(apis.cloudWatch, { instances: names.map((name) => ({ name })) }, now - 10 * MINUTE, now);
    const last = { at: now - 6 * MINUTE, count: 3 };
    expect(await read("writer", "reader")).toMatchObject({ reportedAt: now - 4 * MINUTE, last });
    expect(await read("reader", "silent")).toEqual({ reportedAt: undefined, last: undefined });
  });

  test("a stop is recorded, listed and deleted, and a damaged record still counts", async () => {
    await putDatabaseStop(apis.ssm, { name: "orders", at: 5 });
    await owner.ssm.send(
      new PutParameterCommand({ Name: "/ebb/restore/rds/damaged/stopped", Value: "?", Type: "String" }),
    );
    expect(await readDatabaseStops(apis.ssm, ["orders", "ledger"])).toEqual([{ name: "orders", at: 5 }]);
    await deleteDatabaseStop(apis.ssm, "orders");
    const [damaged, ...others] = databaseStopsIn(await listRestoreParameters(apis.ssm));
    expect([damaged.name, damaged.at > 0, others]).toEqual(["damaged", true, []]);
  });

  test("a task's environment gives the databases of its own region, and no proxy", async () => {
    const hosts = [
      "postgres://app:secret@orders.c9akciq32xyz.us-east-1.rds.amazonaws.com:5432/app",
      "ledger.cluster-ro-c9akciq32xyz.us-east-1.rds.amazonaws.com",
      "pooled.proxy-c9akciq32xyz.us-east-1.rds.amazonaws.com",
      "abroad.c9akciq32xyz.eu-west-1.rds.amazonaws.com",
    ];
    const environment = hosts.map((value, index) => ({ name: `DB_${index}`, value }));
    const containerDefinitions = [{ name: "app", image: "app", memory: 128, environment }];
    const made = await owner.ecs.send(new RegisterTaskDefinitionCommand({ family: "stored", containerDefinitions }));
    expect(await databasesOfTask(apis.ecs, made.taskDefinition.taskDefinitionArn)).toEqual(["orders", "ledger"]);
  });
}
