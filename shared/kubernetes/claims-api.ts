import * as z from "zod";
import { API_VERSION } from "../api/claim.ts";
import type { ClusterStatus } from "../api/cluster-status.ts";
import { type ClusterClaim, clusterClaim } from "./cluster-claim.ts";
import type { LeaderContext } from "./context.ts";
import { failureSchema, hasCode, KubeError } from "./kube-api.ts";

type Caller = Pick<LeaderContext, "kube" | "signal">;
type Kind = ClusterClaim["kind"];
type Named = { kind: Kind; metadata: Pick<ClusterClaim["metadata"], "name" | "namespace"> };

const PLURALS: Record<Kind, string> = { CapacityClaim: "capacityclaims", CapacityClaimSet: "capacityclaimsets" };
const PAGE_SIZE = "250";

const versionedSchema = z.object({ metadata: z.object({ resourceVersion: z.string() }) });
const pageSchema = z.object({
  metadata: z.object({ resourceVersion: z.string(), continue: z.string().optional() }),
  items: z.array(z.unknown()),
});
const watchEventSchema = z.object({
  type: z.enum(["ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"]),
  object: z.unknown(),
});

interface WatchEvent {
  resourceVersion: string;
  change?: { claim: ClusterClaim; gone: boolean };
}

function pathOfAll(kind: Kind): string {
  return `/apis/${API_VERSION}/${PLURALS[kind]}`;
}

function pathOf({ kind, metadata: { namespace, name } }: Named): string {
  return `/apis/${API_VERSION}/namespaces/${namespace}/${PLURALS[kind]}/${name}`;
}

/** Returns every object of the kind as of one moment, or throws. It never returns a partial list. */
export async function listClaims(
  { kube, signal }: Caller,
  kind: Kind,
): Promise<{ claims: ClusterClaim[]; resourceVersion: string }> {
  const claims: ClusterClaim[] = [];
  for (let next = ""; ; ) {
    const query = { limit: PAGE_SIZE, continue: next };
    const { items, metadata } = pageSchema.parse(
      await kube.call({ verb: "get", path: pathOfAll(kind), query }, signal),
    );
    claims.push(...items.map(clusterClaim));
    if (!metadata.continue) return { claims, resourceVersion: metadata.resourceVersion };
    next = metadata.continue;
  }
}

export function watchClaims(
  { kube, timing, signal }: LeaderContext,
  kind: Kind,
  from: string,
  onEvent: (event: WatchEvent) => void,
): Promise<void> {
  return kube.watch(pathOfAll(kind), from, timing.watchMs, signal, (json) => {
    const { type, object } = watchEventSchema.parse(json);
    if (type === "ERROR") throw new KubeError(failureSchema.parse(object));
    const change = type === "BOOKMARK" ? undefined : { claim: clusterClaim(object), gone: type === "DELETED" };
    onEvent({ resourceVersion: versionedSchema.parse(object).metadata.resourceVersion, change });
  });
}

export async function findClaim({ kube, signal }: Caller, named: Named): Promise<ClusterClaim | undefined> {
  const json = await kube.find(pathOf(named), signal);
  return json === undefined ? undefined : clusterClaim(json);
}

/** `outdated`: the claim has changed or gone since it was read, and the watch is about to say so. */
export type WriteResult = "written" | "unchanged" | "outdated";

async function patch(
  { kube, signal }: Caller,
  path: string,
  body: z.output<typeof versionedSchema>,
): Promise<WriteResult> {
  try {
    const { metadata } = versionedSchema.parse(await kube.call({ verb: "merge", path, body }, signal));
    // The write that lets a deletion finish is answered with the old version.
    return metadata.resourceVersion === body.metadata.resourceVersion ? "unchanged" : "written";
  } catch (error) {
    if (hasCode(error, 409) || (error instanceof KubeError && error.noSuchObject)) return "outdated";
    throw error;
  }
}

// Both writes name the version that was read, so neither can land on a claim that was recreated under the same name.

export function writeFinalizers(
  caller: Caller,
  { kind, metadata }: ClusterClaim,
  finalizers: string[],
): Promise<WriteResult> {
  const body = { metadata: { resourceVersion: metadata.resourceVersion, finalizers } };
  return patch(caller, pathOf({ kind, metadata }), body);
}

export function writeStatus(
  caller: Caller,
  { kind, metadata, status }: ClusterClaim,
  next: ClusterStatus,
): Promise<WriteResult> {
  // A merge patch keeps the fields that it does not mention, so those that have gone are set to null.
  const fields = Object.entries({ ...status, ...next }).map(([field]) => [
    field,
    next[field as keyof ClusterStatus] ?? null,
  ]);
  const body = { metadata: { resourceVersion: metadata.resourceVersion }, status: Object.fromEntries(fields) };
  return patch(caller, `${pathOf({ kind, metadata })}/status`, body);
}
