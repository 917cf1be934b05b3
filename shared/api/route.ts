import * as z from "zod";
import { probeSchema } from "./claim.ts";
import { databaseStepSchema } from "./database.ts";
import { ignoreSchema } from "./ignore.ts";

const originSchema = z.object({
  origin: z.string(),
  /** The name that its certificate must hold; the origin's own by default. */
  host: z.string().optional(),
});
export type Origin = z.output<typeof originSchema>;

const protocolSchema = z.object({
  kind: z.enum(["http1", "http2", "grpc", "tcp"]),
  /** The load balancer speaks TLS to its targets. */
  tls: z.boolean(),
  /** Each TCP connection begins with a PROXY protocol v2 header. */
  proxyProtocol: z.boolean(),
  /** How the group's health check comes. It may differ from its requests in its use of TLS. */
  healthCheck: z.enum(["HTTP", "HTTPS", "TCP"]),
});

/** How a load balancer talks to the targets of one group. */
export type Protocol = z.output<typeof protocolSchema>;

export const groupSettingsSchema = z.object({
  protocol: protocolSchema,
  /** The HTTP or gRPC status that passes the group's health check. */
  healthyStatus: z.int(),
  checkIntervalMs: z.number(),
});
export type GroupSettings = z.output<typeof groupSettingsSchema>;

export const routeSchema = z.object({
  /** The group that the waker registers in: the service's own, or one of ebb's behind a copied rule. */
  wakerGroupArn: z.string(),
  /** That group's. A route for the Lambda waker of an earlier release has none, and no waker follows it. */
  settings: groupSettingsSchema.optional(),
  /** Set while the waker should be in that group. */
  attachedAt: z.number().optional(),
  /** A route never replaces one with a higher version, so a write that lands late changes nothing. */
  version: z.number().optional(),
  claim: z.string(),
  cluster: z.string(),
  service: z.string(),
  /** The group whose tasks get the requests. */
  appGroupArn: z.string(),
  tls: z.boolean(),
  holdMs: z.number(),
  idleTimeoutMs: z.number(),
  /** How long a wake is expected to take, for `Retry-After`. */
  wakeMs: z.number(),
  /** Tells this sleep's demand from an earlier one's. */
  sleepStartedAt: z.number(),
  /** Set while a service that this one needs does not serve yet. Until then, no request goes to a task. */
  holdUntil: z.number().optional(),
  /** Set while the hub has heard the demand and is starting something else first. */
  selfWakeNotBefore: z.number().optional(),
  /** For the waiting page, once the wake has had to wait for a database. */
  database: z.object({ step: databaseStepSchema, startMs: z.number().optional() }).optional(),
  /** The only addresses outside the spoke to which a request may go, in order. */
  spill: z.array(originSchema.extend({ spoke: z.string() })),
  surgePerMinute: z.number(),
  probes: z.array(probeSchema),
  ignore: z.array(ignoreSchema).optional(),
  /** Set while only the waiting page may wake the service. */
  browserOnly: z.boolean().optional(),
});

/** All that the waker knows about a sleeping service. The hub writes it; the waker only reads it. */
export type Route = z.output<typeof routeSchema>;

export const reachCheckSchema = z.object({
  check: z.object({
    groups: z.array(z.object({ arn: z.string() })),
    origins: z.array(originSchema),
  }),
});

/** The hub's question to a spoke's agent before a sleep: can the waker connect to these? */
export type ReachCheck = z.output<typeof reachCheckSchema>;

export const reachReplySchema = z.object({
  /** Each target group or origin that could not be reached, with the cause. */
  unreachable: z.record(z.string(), z.string()),
  /** Why the check itself could not be made. */
  inconclusive: z.string().optional(),
});
export type ReachReply = z.output<typeof reachReplySchema>;

export const selfWakeSchema = z.object({
  at: z.number(),
  demandSince: z.number(),
  /** 0 where the waker could not read the restore record, and left it to the restore function. */
  desiredCount: z.int(),
});

/** A spoke's own record of having woken a service without the hub. */
export type SelfWake = z.output<typeof selfWakeSchema>;

export const ownersCountSchema = z.object({ count: z.int(), at: z.number(), by: z.string() });

/** The last task count that a person or a pipeline asked for, by itself or as a minimum, as CloudTrail reported it: to the second. */
export type OwnersCount = z.output<typeof ownersCountSchema>;

/** Orders two counts. Within one second a start counts as later than a stop, as in a restart. */
export function rankOf({ at, count }: OwnersCount): number {
  return at + Math.sign(count);
}

/** Sent each day: a function in a VPC that is idle for two weeks goes inactive, and its next call fails. */
export const KEEP_ALIVE: ReachCheck = { check: { groups: [], origins: [] } };
