import { why } from "../../api/reasons.ts";
import type { SpokeReader } from "../../aws/reader.ts";
import type { Discovered, DiscoveryInput } from "../source.ts";

export async function discoverQueues(reader: SpokeReader, { claim }: DiscoveryInput): Promise<Discovered> {
  const names = [...new Set(claim.spec.queues?.map(({ name }) => name))];
  if (names.length === 0) return {};
  const found = await Promise.all(names.map(async (name) => ({ name, url: await reader.queueUrl(name) })));
  return {
    queues: found.flatMap(({ name, url }) => (url ? { name, url } : [])),
    findings: found.flatMap(({ name, url }) =>
      url
        ? []
        : why("QueueNotFound", `There is no queue ${name} here that ebb may see. Check its name and its policy.`),
    ),
  };
}
