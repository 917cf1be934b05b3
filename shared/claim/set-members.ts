// What a set selects, and the claim that it keeps for each selected service.

import { API_VERSION, type CapacityClaim } from "../api/claim.ts";
import type { CapacityClaimSet } from "../api/claim-set.ts";
import { label } from "../api/fields.ts";
import { digest, type ServiceName, TAGS } from "../api/names.ts";
import { claimSchema } from "./schema.ts";

type Tags = Record<string, string>;

export interface Member extends ServiceName {
  spoke: string;
  environment: string | undefined;
  databases: string[];
}

const DIGEST_LENGTH = 12;

/** The part of somebody's text that a name can hold. Only a digest beside it keeps two such names apart. */
function readable(text: string): string {
  const words = text.toLowerCase().match(/[a-z0-9]+/g) ?? ["x"];
  return words.join("-").slice(0, 40).replace(/-$/, "");
}

export function isSelected({ metadata, spec }: CapacityClaimSet, tags: Tags): boolean {
  const ours = (tags[TAGS.namespace] ?? metadata.namespace) === metadata.namespace;
  return ours && Object.entries(spec.selector.tags).every(([key, value]) => tags[key] === value);
}

/** A value that is used as it is has no dot, so it cannot equal one that has a digest. */
export function environmentOf({ metadata, spec }: CapacityClaimSet, tags: Tags): string | undefined {
  const value = Object.entries(tags).find(([key]) => key === spec.groupBy)?.[1];
  if (value === undefined) return undefined;
  const name = label.safeParse(value).success ? value : `${readable(value)}.${digest(value, DIGEST_LENGTH)}`;
  return `${metadata.name}.${name}`;
}

/** It depends on nothing stored, so that a claim finds its restore record again after the table is lost. */
export function memberName({ metadata }: CapacityClaimSet, { spoke, cluster, service }: Member): string {
  return `${metadata.name}.${readable(service)}-${digest([spoke, cluster, service], DIGEST_LENGTH)}`;
}

export function memberClaim(set: CapacityClaimSet, member: Member): CapacityClaim {
  const { spoke, cluster, service, environment, databases } = member;
  const { template } = set.spec;
  const name = memberName(set, member);
  const busyWhen = template.busyWhen.flatMap(({ spokes = [spoke], ...alarm }) => (spokes.includes(spoke) ? alarm : []));
  return claimSchema.parse({
    apiVersion: API_VERSION,
    kind: "CapacityClaim",
    metadata: { name, namespace: set.metadata.namespace },
    spec: {
      ...template,
      busyWhen,
      dependsOn: template.dependsOn.filter((other) => other !== name),
      spokes: [{ name: spoke, cluster, service }],
      ...(environment !== undefined && { environment }),
      ...(databases.length > 0 && { databases: databases.map((each) => ({ name: each })) }),
    },
  });
}
