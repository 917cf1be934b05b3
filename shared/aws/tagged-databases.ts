import { DescribeDBClustersCommand, DescribeDBInstancesCommand } from "@aws-sdk/client-rds";
import type { Rds } from "./apis.ts";
import { allPages } from "./paging.ts";
import { required, tagMap } from "./replies.ts";

export interface TaggedDatabase {
  name: string;
  tags: Record<string, string>;
}

// RDS's API lists these too.
const OTHER_SERVICES = ["docdb", "neptune"];

/** Every RDS instance and cluster, with its tags. A cluster's instances are left out, since they stop with it. */
export async function listTaggedDatabases(rds: Rds): Promise<TaggedDatabase[]> {
  const [instances, clusters] = await Promise.all([
    allPages(async (Marker?: string) => {
      const page = await rds.send(new DescribeDBInstancesCommand({ Marker }));
      return [page.DBInstances, page.Marker];
    }),
    allPages(async (Marker?: string) => {
      const page = await rds.send(new DescribeDBClustersCommand({ Marker }));
      return [page.DBClusters, page.Marker];
    }),
  ]);
  return [
    ...instances
      .filter((each) => !each.DBClusterIdentifier)
      .map((each) => ({ ...each, name: each.DBInstanceIdentifier, Status: each.DBInstanceStatus })),
    ...clusters.map((each) => ({ ...each, name: each.DBClusterIdentifier })),
  ]
    .filter(({ Engine = "", Status }) => !OTHER_SERVICES.includes(Engine) && Status !== "deleting")
    .map(({ name, TagList }) => ({ name: required(name, "identifier"), tags: tagMap(TagList) }));
}
