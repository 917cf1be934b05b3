import * as z from "zod";
import { setStatusSchema } from "./claim-set.ts";
import { claimStatusSchema } from "./status.ts";

// Any text, so that the bridge can give reasons of its own and a new reason needs no new CRD.
const reason = z.string().describe("The cause, in one word for programs.");
const { conditions, spokes } = claimStatusSchema.shape;

const conditionSchema = conditions.element.extend({ reason, lastTransitionTime: z.iso.datetime() });

const clusterFields = {
  conditions: z
    .array(conditionSchema)
    .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] }),
  reportedAt: z.iso.datetime().describe("When the control plane derived this status. Earlier reports are ignored."),
};

/** A claim's status as the cluster holds it. A claim that the control plane never accepted has only conditions. */
export const clusterStatusSchema = claimStatusSchema
  .extend({ spokes: z.array(spokes.element.extend({ reason })), ...clusterFields })
  .partial();

export const clusterSetStatusSchema = setStatusSchema.extend(clusterFields).partial();

export type ClusterCondition = z.output<typeof conditionSchema>;
/** Of either kind. */
export type ClusterStatus = z.output<typeof clusterStatusSchema> & z.output<typeof clusterSetStatusSchema>;
