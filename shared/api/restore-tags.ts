import { type ServiceName, TAGS } from "./names.ts";

const CLUSTER = "ebb.dev/cluster";
const SERVICE = "ebb.dev/service";
const APP_GROUP = "ebb.dev/target-group";

export type Tags = Record<string, string>;

export interface WakerIdentity extends ServiceName {
  claim: string;
  appGroupArn: string;
}

/** The tags that a waker target group carries for life. */
export function identityTags({ claim, cluster, service, appGroupArn }: WakerIdentity): Tags {
  return { [TAGS.claim]: claim, [CLUSTER]: cluster, [SERVICE]: service, [APP_GROUP]: appGroupArn };
}

export function identityFromTags(tags: Tags): WakerIdentity | undefined {
  const { [TAGS.claim]: claim, [CLUSTER]: cluster, [SERVICE]: service, [APP_GROUP]: appGroupArn } = tags;
  return claim && cluster && service && appGroupArn ? { claim, cluster, service, appGroupArn } : undefined;
}

/** A minimum that ebb holds above its owner's for a while: a pool's, or a covering service's. */
export interface Raise {
  from: number;
  to: number;
  /** What ebb set on the way, newest first. One is in force if the next write failed, or it landed late itself. */
  via?: number[];
}

// Enough to cover the writes that can be pending, in a tag of 256 characters.
const MOST_STEPS = 30;

export function raisedFurther(raise: Raise | undefined, from: number, to: number): Raise {
  const steps = raise ? [raise.to, ...(raise.via ?? [])] : [];
  const via = [...new Set(steps)].filter((step) => step !== to && step > from).slice(0, MOST_STEPS);
  return via.length > 0 ? { from, to, via } : { from, to };
}

/** The minimum that the owner set: any that is not one of ebb's. */
export function ownersMinimum(raise: Raise | undefined, minimum: number): number {
  return raise && (minimum === raise.to || raise.via?.includes(minimum)) ? raise.from : minimum;
}

export function raiseTag({ from, to, via }: Raise): string {
  return via ? `${from} to ${to} via ${via.join(" ")}` : `${from} to ${to}`;
}

export function raiseFromTag(value: string | undefined): Raise | undefined {
  const [, from, to, via] = /^(\d+) to (\d+)(?: via (\d+(?: \d+)*))?$/.exec(value ?? "") ?? [];
  if (from === undefined) return undefined;
  return { from: Number(from), to: Number(to), ...(via && { via: via.split(" ").map(Number) }) };
}

// The ends of this many instance ids fit in a tag.
const [ID_END, MOST_HOSTS] = [8, 28];

/** Names the hosts that ebb drains, most important first. */
export function drainingTag(instanceIds: readonly string[]): string {
  return [...new Set(instanceIds)]
    .slice(0, MOST_HOSTS)
    .map((id) => id.slice(-ID_END))
    .join(" ");
}

export function isInDrainingTag(value: string | undefined, instanceId: string): boolean {
  return value?.split(" ").includes(instanceId.slice(-ID_END)) ?? false;
}

/** A group's desired capacity before ebb removed its hosts. With no host left, nothing else ties it to its cluster. */
export interface SavedCapacity {
  desired: number;
  cluster: string;
}

export function capacityTag({ desired, cluster }: SavedCapacity): string {
  return `${desired} in ${cluster}`;
}

export function capacityFromTags(tags: Tags): SavedCapacity | undefined {
  const [, desired, cluster] = /^(\d+) in (\S+)$/.exec(tags[TAGS.desiredCapacity] ?? "") ?? [];
  return cluster ? { desired: Number(desired), cluster } : undefined;
}

/** The desired capacity to set, if any. It stays within the maximum, and never lowers what somebody has raised. */
export function capacityToRestore(saved: number, group: { desired: number; maxSize: number }): number | undefined {
  const to = Math.min(saved, group.maxSize);
  return to > group.desired ? to : undefined;
}
