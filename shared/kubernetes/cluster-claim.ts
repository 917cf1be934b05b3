import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { API_VERSION } from "../api/claim.ts";
import type { ClaimOrSet } from "../api/claim-set.ts";
import { clusterSetStatusSchema, clusterStatusSchema } from "../api/cluster-status.ts";
import { claimSchema } from "../claim/schema.ts";
import { claimSetSchema } from "../claim/set-schema.ts";
import { check } from "../input/schema-messages.ts";
import type { ClaimEvent } from "./context.ts";

export const FINALIZER = "ebb.dev/restore-services";

export const KINDS = ["CapacityClaim", "CapacityClaimSet"] as const;

const objectSchema = z.object({
  kind: z.enum(KINDS),
  metadata: z.object({
    name: z.string(),
    namespace: z.string(),
    uid: z.string(),
    generation: z.int(),
    resourceVersion: z.string(),
    creationTimestamp: z.string(),
    deletionTimestamp: z.string().optional(),
    finalizers: z.array(z.string()).default([]),
  }),
  // Nothing that a claim's author writes may fail here, or one claim would stop the watch for all.
  spec: z.record(z.string(), z.unknown()).catch({}),
  status: clusterStatusSchema.extend(clusterSetStatusSchema.shape).catch({}),
});

type ClaimObject = z.output<typeof objectSchema>;

/** A claim or a set. The bridge treats both alike. */
export interface ClusterClaim extends Pick<ClaimObject, "kind" | "metadata" | "status"> {
  /** What can be sent to the control plane: the claim itself or, if it is invalid, a copy that serves only to delete it. */
  sendable: ClaimOrSet | undefined;
  /** Why the schema refuses a claim that the API server accepted. */
  problem: string | undefined;
}

function parseClaim({ kind, metadata, spec }: Omit<ClaimObject, "status">): ReturnType<typeof check<ClaimOrSet>> {
  const schema = kind === "CapacityClaim" ? claimSchema : claimSetSchema;
  return check<ClaimOrSet>(schema, { apiVersion: API_VERSION, kind, metadata, spec });
}

const bareSpokesSchema = z.array(z.object({ name: z.string(), cluster: z.string(), service: z.string() }));

/** An earlier generation may have put services to sleep, and the event that wakes them must have a valid spec. */
function deletionOnlyClaim({ kind, metadata, spec }: ClaimObject): ClaimOrSet | undefined {
  const bare =
    kind === "CapacityClaim"
      ? { mode: "Paused", spokes: bareSpokesSchema.safeParse(spec.spokes).data }
      : { ...spec, template: { mode: "Paused" } };
  const parsed = parseClaim({ kind, metadata, spec: bare });
  return "value" in parsed ? parsed.value : undefined;
}

export function clusterClaim(json: unknown): ClusterClaim {
  const object = objectSchema.parse(json);
  const { kind, metadata, status } = object;
  const parsed = parseClaim(object);
  if ("value" in parsed) return { kind, metadata, status, sendable: parsed.value, problem: undefined };
  const sentences = parsed.problems.slice(0, 3).map(({ path, message }) => `${toDotPath(path)}: ${message}`);
  return { kind, metadata, status, sendable: deletionOnlyClaim(object), problem: sentences.join(" ") };
}

export function isTerminating({ metadata }: ClusterClaim): boolean {
  return metadata.deletionTimestamp !== undefined;
}

export function hasFinalizer({ metadata }: ClusterClaim): boolean {
  return metadata.finalizers.includes(FINALIZER);
}

/** What the control plane should know about this claim, if anything. */
export function eventFor(claim: ClusterClaim, deleted = isTerminating(claim)): ClaimEvent | undefined {
  // Only a claim that was once valid has the finalizer.
  const tell = claim.problem === undefined || (deleted && hasFinalizer(claim));
  return tell && claim.sendable ? { claim: claim.sendable, deleted } : undefined;
}
