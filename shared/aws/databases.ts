import {
  type DBCluster,
  type DBInstance,
  DescribeDBClustersCommand,
  DescribeDBInstancesCommand,
  StartDBClusterCommand,
  StartDBInstanceCommand,
  StopDBClusterCommand,
  StopDBInstanceCommand,
} from "@aws-sdk/client-rds";
import type { DatabaseInstance, DatabaseView } from "../api/database.ts";
import { errorName } from "../api/errors.ts";
import { TAGS } from "../api/names.ts";
import type { Rds } from "./apis.ts";
import { required } from "./replies.ts";

type Named = Pick<DatabaseView, "kind" | "name">;

function unlessNotFound(error: unknown): undefined {
  if (/^DB(Cluster|Instance)NotFound/.test(errorName(error) ?? "")) return undefined;
  throw error;
}

function instanceOf({ DBInstanceIdentifier, DBInstanceClass = "", MultiAZ = false }: DBInstance): DatabaseInstance {
  return {
    name: required(DBInstanceIdentifier, "DBInstanceIdentifier"),
    instanceClass: DBInstanceClass,
    multiAz: MultiAZ,
  };
}

function common(described: DBInstance | DBCluster): Pick<DatabaseView, "namespace" | "engine" | "restartAt"> {
  return {
    namespace: described.TagList?.find(({ Key }) => Key === TAGS.namespace)?.Value,
    engine: described.Engine ?? "",
    restartAt: described.AutomaticRestartTime?.getTime(),
  };
}

function instanceLimit(instance: DBInstance): string | undefined {
  const { Engine = "", DBClusterIdentifier } = instance;
  if (DBClusterIdentifier) return `stops only with its cluster, ${DBClusterIdentifier}`;
  if (instance.ReadReplicaSourceDBInstanceIdentifier || instance.ReadReplicaSourceDBClusterIdentifier)
    return "is a read replica";
  if (instance.ReadReplicaDBInstanceIdentifiers?.length || instance.ReadReplicaDBClusterIdentifiers?.length)
    return "has a read replica";
  if (Engine.startsWith("custom-")) return "is RDS Custom";
  return Engine.startsWith("sqlserver") && instance.MultiAZ ? "is Multi-AZ SQL Server" : undefined;
}

function clusterLimit(cluster: DBCluster): string | undefined {
  if (!cluster.Engine?.startsWith("aurora")) return "is a cluster that is not Aurora";
  if (cluster.EngineMode === "serverless") return "is Aurora Serverless v1";
  if (cluster.GlobalClusterIdentifier) return "is part of a global database";
  if (cluster.ReplicationSourceIdentifier) return "is a read replica";
  return cluster.ReadReplicaIdentifiers?.some((arn) => arn.includes(":cluster:")) ? "has a read replica" : undefined;
}

async function describeInstance(rds: Rds, name: string): Promise<DatabaseView | undefined> {
  const reply = await rds.send(new DescribeDBInstancesCommand({ DBInstanceIdentifier: name })).catch(unlessNotFound);
  const [instance] = reply?.DBInstances ?? [];
  if (!instance) return undefined;
  return {
    kind: "instance",
    name,
    arn: required(instance.DBInstanceArn, "DBInstanceArn"),
    status: required(instance.DBInstanceStatus, "DBInstanceStatus"),
    ...common(instance),
    instances: [instanceOf(instance)],
    unstoppable: instanceLimit(instance),
    pausesItself: false,
  };
}

async function describeCluster(rds: Rds, name: string): Promise<DatabaseView | undefined> {
  const reply = await rds.send(new DescribeDBClustersCommand({ DBClusterIdentifier: name })).catch(unlessNotFound);
  const [cluster] = reply?.DBClusters ?? [];
  if (!cluster) return undefined;
  // A cluster has at most 16 instances, which is less than a page.
  const Filters = [{ Name: "db-cluster-id", Values: [name] }];
  const { DBInstances: members = [] } = await rds.send(new DescribeDBInstancesCommand({ Filters }));
  const status = required(cluster.Status, "Status");
  const lagging = members.find((member) => member.DBInstanceStatus !== "available")?.DBInstanceStatus;
  const serverless = members.every((member) => member.DBInstanceClass === "db.serverless");
  return {
    kind: "cluster",
    name,
    arn: required(cluster.DBClusterArn, "DBClusterArn"),
    // Its instances stop and start only with it, so one that still shows as stopped is about to start.
    status: status === "available" && lagging ? lagging.replace(/^stopped$/, "starting") : status,
    ...common(cluster),
    instances: members.map((member) => ({ ...instanceOf(member), multiAz: false })),
    unstoppable: clusterLimit(cluster),
    pausesItself: serverless && cluster.ServerlessV2ScalingConfiguration?.MinCapacity === 0,
  };
}

/** An instance and a cluster may have the same name. The cluster is then meant, unless only the instance is opted in. */
export async function describeDatabase(rds: Rds, name: string): Promise<DatabaseView | undefined> {
  const [cluster, instance] = await Promise.all([describeCluster(rds, name), describeInstance(rds, name)]);
  return instance?.namespace && !instance.unstoppable && !cluster?.namespace ? instance : (cluster ?? instance);
}

export async function stopDatabase(rds: Rds, { kind, name }: Named): Promise<void> {
  if (kind === "cluster") await rds.send(new StopDBClusterCommand({ DBClusterIdentifier: name }));
  else await rds.send(new StopDBInstanceCommand({ DBInstanceIdentifier: name }));
}

/** One that somebody has started meanwhile is no error. */
export async function startDatabase(rds: Rds, { kind, name }: Named): Promise<void> {
  try {
    if (kind === "cluster") await rds.send(new StartDBClusterCommand({ DBClusterIdentifier: name }));
    else await rds.send(new StartDBInstanceCommand({ DBInstanceIdentifier: name }));
  } catch (error) {
    if (!/^InvalidDB(Cluster|Instance)State/.test(errorName(error) ?? "")) throw error;
  }
}
