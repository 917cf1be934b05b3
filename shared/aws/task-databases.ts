import { DescribeTaskDefinitionCommand } from "@aws-sdk/client-ecs";
import type { Ecs } from "./apis.ts";

// Such as orders.c9akciq32xyz.eu-west-1.rds.amazonaws.com, or orders.cluster-c9akciq32xyz... A proxy's is no database's.
const ENDPOINT =
  /(?<![a-z0-9-])([a-z][a-z0-9-]{0,62})\.(?:cluster-(?:ro-)?)?[a-z0-9]{12}\.([a-z0-9-]{1,30})\.rds\.amazonaws\.com/g;

/** The databases in its own region whose endpoints are in a task's environment. One that only a secret holds is not seen. */
export async function databasesOfTask(ecs: Ecs, taskDefinition: string | undefined): Promise<string[]> {
  if (!taskDefinition) return [];
  const reply = await ecs.send(new DescribeTaskDefinitionCommand({ taskDefinition }));
  const { containerDefinitions = [], taskDefinitionArn = "" } = reply.taskDefinition ?? {};
  const values = containerDefinitions.flatMap(({ environment = [] }) => environment.map(({ value = "" }) => value));
  const found = values.flatMap((value) => [...value.toLowerCase().matchAll(ENDPOINT)]);
  return [
    ...new Set(found.flatMap(([, name = "", region]) => (region === taskDefinitionArn.split(":")[3] ? name : []))),
  ];
}
