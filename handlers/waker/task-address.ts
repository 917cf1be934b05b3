import * as z from "zod";
import { SECOND } from "../../shared/api/time.ts";

const metadataSchema = z.object({ Networks: z.tuple([z.object({ IPv4Addresses: z.tuple([z.ipv4()], z.string()) })]) });

/** A Fargate task has several interfaces, and only ECS's task metadata says which is the one in the VPC. */
export async function taskAddress(metadataUri: string): Promise<string> {
  const reply = await fetch(metadataUri, { signal: AbortSignal.timeout(10 * SECOND) });
  if (!reply.ok) throw new Error(`The task metadata endpoint answered ${reply.status}.`);
  return metadataSchema.parse(await reply.json()).Networks[0].IPv4Addresses[0];
}
