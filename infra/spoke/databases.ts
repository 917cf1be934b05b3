import type { PolicyStatement } from "aws-cdk-lib/aws-iam";
import { type Location, TAGS } from "../../shared/api/names.ts";
import { regionalArn } from "../common/names.ts";
import { allow, tagged } from "../common/statements.ts";

export const DATABASE_READS = ["rds:DescribeDBClusters", "rds:DescribeDBInstances"];
const START = ["rds:StartDBCluster", "rds:StartDBInstance"];

function databases(spoke: Location): string[] {
  return [regionalArn("rds", spoke, "cluster:*"), regionalArn("rds", spoke, "db:*")];
}

export function startDatabases(spoke: Location): PolicyStatement {
  return allow("StartDatabases", START, databases(spoke), tagged(TAGS.namespace));
}

export function stopDatabases(spoke: Location): PolicyStatement {
  return allow("StopDatabases", ["rds:StopDBCluster", "rds:StopDBInstance"], databases(spoke), tagged(TAGS.namespace));
}

/** For the restore function alone, whose code starts only what has a restore record. */
export function startAnyDatabase(spoke: Location): PolicyStatement {
  return allow("StartDatabases", START, databases(spoke));
}
