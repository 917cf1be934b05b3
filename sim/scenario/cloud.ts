import * as z from "zod";
import type { CapacityClaim } from "../../shared/api/claim.ts";
import { databaseName } from "../../shared/api/claim-databases.ts";
import type { CapacityClaimSet } from "../../shared/api/claim-set.ts";
import { durationBetween, milliseconds } from "../../shared/api/duration.ts";
import { ecsName } from "../../shared/api/fields.ts";
import { serviceKey } from "../../shared/api/state.ts";
import { tagsSchema } from "../../shared/api/tag-fields.ts";
import { SAMPLE_CLUSTER } from "../claim-sets.ts";
import type { Assumptions } from "../cloud/place.ts";
import type { Range } from "../cloud/random.ts";
import { provideDatabase } from "../databases.ts";
import { taskCount, where } from "../faults/injected-event.ts";
import { addProvider, DEFAULT_SIZING } from "../workload.ts";
import type { World } from "../world.ts";

const FLAGS = ["scaleIn", "scaleOut", "scheduled"] as const;
export const suspensions = z.array(z.enum(FLAGS));

const poolSchema = z.strictObject({
  tasksPerHost: z.int().min(1).max(100).optional().describe("The tasks that a host holds; 1 by default."),
  daemons: z.array(ecsName).max(10).optional().describe("The names of daemon services."),
  targetCapacity: z.int().min(1).max(100).optional().describe("The capacity provider's; 100 by default."),
  managedScaling: z.boolean().optional().describe("On by default."),
  reusesWarmInstances: z.boolean().optional().describe("Whether its warm pool reuses instances."),
});

const setupSchema = z.strictObject({
  ...where,
  capacity: z.enum(["ec2", "fargate"]).optional().describe("`ec2` by default."),
  tasks: taskCount.optional().describe("The starting count; `minTasks` by default."),
  minTasks: taskCount.optional().describe("The scaling minimum; 2 by default."),
  maxTasks: taskCount.min(1).optional().describe("The scaling maximum; 100 by default."),
  requestsPerTask: z.number().min(0.01).max(1e9).optional().describe("The scaling target, per minute; 600 by default."),
  tracksCpu: z.boolean().optional().describe("Whether the scaling policy tracks CPU."),
  suspended: suspensions.optional().describe("The kinds of scaling that its owner has suspended."),
  loadBalancer: z.enum(["alb", "nlb", "none"]).optional().describe("`alb` by default."),
  queue: ecsName.optional().describe("The SQS queue that it works on. Each task does one job at a time."),
  queueShownBy: z
    .enum(["role", "wildcard", "stepScaling", "targetTracking"])
    .optional()
    .describe(
      "What shows its queue: its task role, by name or with a wildcard, or a scaling policy. Nothing by default.",
    ),
  restingCpu: z
    .number()
    .min(1)
    .max(100)
    .optional()
    .describe("Its CPU at rest, in percent. It reports none by default."),
  jobTime: durationBetween("1s", "12h").optional().describe("How long a job takes; 10s by default."),
  protectsTasks: z.boolean().optional().describe("Whether a task takes scale-in protection for each job."),
  calls: z
    .array(ecsName)
    .max(20)
    .optional()
    .describe("The services that it calls through Service Connect. A request fails if one has no healthy task."),
  targetType: z
    .enum(["ip", "instance"])
    .optional()
    .describe("`ip` by default. `instance` is bridge networking, on EC2."),
  protocol: z.enum(["http1", "http2", "grpc"]).optional().describe("Its target group's; `http1` by default."),
  authenticate: z
    .enum(["oidc", "cognito"])
    .optional()
    .describe("Sign-in at the load balancer. Its clients are signed in."),
  deployments: z.enum(["rolling", "blueGreen", "codeDeploy"]).optional().describe("`rolling` by default."),
  dnsHealthCheck: z.boolean().optional().describe("Whether a Route 53 alias evaluates target health."),
  idleTimeout: durationBetween("1s", "1h").optional().describe("The Application Load Balancer's; 60s by default."),
  accessLogs: z
    .boolean()
    .optional()
    .describe("Whether its access log goes to CloudWatch Logs, in a batch every five minutes."),
  join: z
    .boolean()
    .optional()
    .describe("Whether its target group is opted in; it is by default. If not, the waker uses a copied rule."),
  launchType: z.enum(["EC2"]).optional().describe("With `capacity: ec2`, its hosts have no capacity provider."),
  pool: poolSchema.optional().describe("Its hosts, on EC2."),
  database: z
    .strictObject({ name: databaseName, tags: tagsSchema })
    .optional()
    .describe("A database that it uses, for a set to select. Those that a claim names need no entry."),
  tags: tagsSchema
    .optional()
    .describe(
      "For a set to select. An entry with `service` and `tags` creates that service in the sets' spokes, if no claim names it.",
    ),
});

const timing = durationBetween("1s", "1h").optional();

export const cloudSchema = z.strictObject({
  services: z
    .array(setupSchema)
    .default([])
    .describe(
      "Each service that a claim names exists, is opted in, and has its own load balancer and hosts. These entries change them, and a later one overrides an earlier one.",
    ),
  trail: z.boolean().default(true).describe("Whether the accounts have a CloudTrail trail."),
  timings: z
    .strictObject({
      hostStart: timing,
      taskStart: timing,
      firstHealthCheck: timing,
      drain: timing,
      ruleSpread: timing,
      databaseStart: timing,
      databaseStop: timing,
    })
    .prefault({})
    .describe("Fixed times, in place of the simulator's random ones."),
});

type StartingCloud = z.output<typeof cloudSchema>;
export type Setup = z.output<typeof setupSchema>;
export type Where = Pick<Setup, "spoke" | "service">;

/** A service that a claim names, and how it is set up at the start. */
export interface StartingService {
  spoke: string;
  cluster: string;
  service: string;
  namespace: string;
  setup: Setup & typeof DEFAULT_SIZING & { called?: boolean };
}

export function isAt(wanted: Where, { spoke, service }: Required<Where>): boolean {
  return (wanted.spoke ?? spoke) === spoke && (wanted.service ?? service) === service;
}

type Named = Pick<CapacityClaim, "metadata"> & {
  spec: { spokes: { name: string; cluster: string; service: string }[] };
};

/** The tagged services in a set's spokes, unless a claim names them. */
function taggedFor(
  { metadata, spec }: CapacityClaimSet,
  claims: readonly CapacityClaim[],
  cloud: StartingCloud,
): Named {
  const tagged = cloud.services.flatMap(({ spoke, service, tags }) =>
    service && tags ? spec.spokes.filter((name) => (spoke ?? name) === name).map((name) => ({ name, service })) : [],
  );
  const named = claims.flatMap((claim) => claim.spec.spokes);
  const others = tagged.filter(
    ({ name, service }) => !named.some((each) => each.name === name && each.service === service),
  );
  return { metadata, spec: { spokes: others.map((each) => ({ ...each, cluster: SAMPLE_CLUSTER })) } };
}

/** Of several entries that match a service, the later overrides the earlier, field by field. */
export function startingServices(
  claims: readonly CapacityClaim[],
  cloud: StartingCloud,
  sets: readonly CapacityClaimSet[],
): StartingService[] {
  const found = new Map<string, StartingService>();
  for (const { metadata, spec } of [...claims, ...sets.map((set) => taggedFor(set, claims, cloud))]) {
    for (const named of spec.spokes) {
      const place = { spoke: named.name, cluster: named.cluster, service: named.service };
      const setup = Object.assign({ ...DEFAULT_SIZING }, ...cloud.services.filter((each) => isAt(each, place)));
      if (!found.has(serviceKey(named)))
        found.set(serviceKey(named), { ...place, namespace: metadata.namespace, setup });
    }
  }
  const all = [...found.values()];
  for (const { spoke, service, setup } of all)
    setup.called = all.some((other) => other.spoke === spoke && other.setup.calls?.includes(service));
  return all;
}

export function assumptionsOf({ timings }: StartingCloud): Partial<Assumptions> {
  const { hostStart, taskStart, firstHealthCheck, drain, ruleSpread, databaseStart, databaseStop } = timings;
  const exactly = (duration: string): Range => [milliseconds(duration), milliseconds(duration)];
  return {
    ...(hostStart && { hostStartMs: exactly(hostStart) }),
    ...(taskStart && { taskStartOnHostMs: exactly(taskStart), taskStartOnFargateMs: exactly(taskStart) }),
    ...(firstHealthCheck && { firstHealthCheckMs: exactly(firstHealthCheck) }),
    ...(drain && { deregistrationDelayMs: milliseconds(drain) }),
    ...(databaseStart && { databaseStartMs: exactly(databaseStart) }),
    ...(databaseStop && { databaseStopMs: exactly(databaseStop) }),
    ...(ruleSpread && { ruleSpreadMs: exactly(ruleSpread) }),
  };
}

export function build(world: World, { setup, ...place }: StartingService): void {
  const { pool: { reusesWarmInstances = false, ...pool } = {}, suspended = [], tags, database, ...sizing } = setup;
  const { account, region } = world.spoke(place.spoke);
  const name = `${place.cluster}-${place.service}`;
  // The pool comes first, since its settings decide where the first tasks stand.
  const provider =
    sizing.capacity === "ec2"
      ? Object.assign(addProvider(world.cloud.region(account, region), place.cluster, name), pool)
      : undefined;
  if (provider) provider.group.reusesWarmInstances = reusesWarmInstances;
  const { scaling, service } = world.addWorkload({ ...sizing, ...place, provider });
  Object.assign(service.settings.tags, tags);
  if (database)
    provideDatabase(world.cloud.region(account, region), database.name, place.namespace, database).users.add(service);
  for (const flag of suspended) scaling.suspended[flag] = true;
}
