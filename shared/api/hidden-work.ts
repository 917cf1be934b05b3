// What AWS shows of work that passes no load balancer.

import * as z from "zod";

/** A statement of an IAM policy. With `not`, it is about all but those listed. */
export interface PolicyStatement {
  allows: boolean;
  actions: { not: boolean; patterns: string[] };
  resources: { not: boolean; patterns: string[] };
  conditional: boolean;
}

/** A metric that one of a service's scaling policies goes by. */
export interface ScalingMetric {
  /** An expression's is the first that it names. */
  namespace: string;
  queue: string | undefined;
  /** Set if it may be another account's. */
  account: string | undefined;
}

/** A value for each step from `start`. CPU is in percent, and 0 where there is no point. */
export interface CpuSeries {
  start: number;
  stepMs: number;
  cpu: number[];
  requestsPerMinute: number[];
}

const consumedSchema = z.object({
  /** By name, in the service's own account and region. */
  queues: z.array(z.string()),
  /** A sentence on each other thing that it may consume. */
  unwatched: z.array(z.string()),
});

/** What a task role allows. `version` changes with the task definition, the deployment and the claim. */
export const taskRoleSchema = consumedSchema.extend({ at: z.number(), version: z.string() });

export type Consumed = z.output<typeof consumedSchema>;
export type TaskRole = z.output<typeof taskRoleSchema>;
