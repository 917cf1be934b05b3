import type { Metric } from "@aws-sdk/client-cloudwatch";
import type * as Sdk from "@aws-sdk/client-rds";
import { awsError, type Operations, page, type Reply } from "./api.ts";
import { DATABASE_CLASS, type Database } from "./database.ts";

type Databases = ReadonlyMap<string, Database>;

const PAGE = 100;

function memberOf({ name }: Database): string {
  return `${name}-instance-1`;
}

function common({ tags, restartAt }: Database): Pick<Sdk.DBInstance, "TagList" | "AutomaticRestartTime"> {
  return {
    TagList: Object.entries(tags).map(([Key, Value]) => ({ Key, Value })),
    AutomaticRestartTime: restartAt === undefined ? undefined : new Date(restartAt),
  };
}

/** A cluster's instance is listed too, with no tags of its own. */
function asInstance(database: Database): Sdk.DBInstance {
  const { name, arn, status, settings } = database;
  const instance = {
    DBInstanceStatus: status,
    MultiAZ: false,
    DBInstanceClass: DATABASE_CLASS,
    ...settings.described,
  };
  if (database.kind === "instance")
    return { DBInstanceIdentifier: name, DBInstanceArn: arn, Engine: "postgres", ...common(database), ...instance };
  return {
    DBInstanceIdentifier: memberOf(database),
    DBInstanceArn: arn.replace(/cluster:[^:]+$/, `db:${memberOf(database)}`),
    DBClusterIdentifier: name,
    Engine: "aurora-postgresql",
    TagList: [],
    ...instance,
  };
}

function asCluster(database: Database): Sdk.DBCluster {
  return {
    DBClusterIdentifier: database.name,
    DBClusterArn: database.arn,
    Status: database.status,
    Engine: "aurora-postgresql",
    EngineMode: "provisioned",
    DBClusterMembers: [{ DBInstanceIdentifier: memberOf(database), IsClusterWriter: true }],
    ...common(database),
    ...database.settings.described,
  };
}

/** The database whose `DatabaseConnections` this is. */
export function databaseOfMetric(databases: Databases, metric: Metric | undefined): Database | undefined {
  if (metric?.Namespace !== "AWS/RDS" || metric.MetricName !== "DatabaseConnections") return undefined;
  const [{ Name, Value } = {}, ...others] = metric.Dimensions ?? [];
  if (Name !== "DBInstanceIdentifier" || others.length > 0) return undefined;
  return [...databases.values()].find((each) => asInstance(each).DBInstanceIdentifier === Value);
}

export function rdsApi(databases: Databases): Operations {
  const notFound = (kind: Database["kind"], name: string): Error =>
    awsError(`DB${kind === "cluster" ? "Cluster" : "Instance"}NotFoundFault`, `The DB ${kind} ${name} was not found.`);
  const find = (kind: Database["kind"], name = ""): Database => {
    const database = databases.get(name);
    if (database?.kind !== kind) throw notFound(kind, name);
    return database;
  };

  return {
    DescribeDBInstances(input: Sdk.DescribeDBInstancesCommandInput): Reply<Sdk.DescribeDBInstancesCommandOutput> {
      const name = input.DBInstanceIdentifier;
      const clusters = input.Filters?.find(({ Name }) => Name === "db-cluster-id")?.Values;
      const found = [...databases.values()]
        .map(asInstance)
        .filter((each) => each.DBInstanceIdentifier === (name ?? each.DBInstanceIdentifier))
        .filter((each) => !clusters || clusters.includes(each.DBClusterIdentifier ?? ""));
      if (name && found.length === 0) throw notFound("instance", name);
      const [DBInstances, Marker] = page(found, input.Marker, PAGE);
      return { DBInstances, Marker };
    },

    DescribeDBClusters(input: Sdk.DescribeDBClustersCommandInput): Reply<Sdk.DescribeDBClustersCommandOutput> {
      const name = input.DBClusterIdentifier;
      const found = name ? [find("cluster", name)] : [...databases.values()].filter(({ kind }) => kind === "cluster");
      const [DBClusters, Marker] = page(found.map(asCluster), input.Marker, PAGE);
      return { DBClusters, Marker };
    },

    StopDBInstance(input: Sdk.StopDBInstanceCommandInput, caller: string): Reply<Sdk.StopDBInstanceCommandOutput> {
      find("instance", input.DBInstanceIdentifier).stop(caller);
      return {};
    },

    StartDBInstance(input: Sdk.StartDBInstanceCommandInput): Reply<Sdk.StartDBInstanceCommandOutput> {
      find("instance", input.DBInstanceIdentifier).start();
      return {};
    },

    StopDBCluster(input: Sdk.StopDBClusterCommandInput, caller: string): Reply<Sdk.StopDBClusterCommandOutput> {
      find("cluster", input.DBClusterIdentifier).stop(caller);
      return {};
    },

    StartDBCluster(input: Sdk.StartDBClusterCommandInput): Reply<Sdk.StartDBClusterCommandOutput> {
      find("cluster", input.DBClusterIdentifier).start();
      return {};
    },
  };
}
