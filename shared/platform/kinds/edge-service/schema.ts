import * as z from "zod";
import { celRules } from "../../../api/cel.ts";
import { label, repeats, textLike } from "../../../api/fields.ts";
import { claimSchema } from "../../../claim/schema.ts";
import { alignedRange } from "../../addresses.ts";
import { immutable, ownTags } from "../../fields.ts";
import { poolName } from "../spoke/schema.ts";

export const SIZES = {
  small: { cpu: 256, memory: 512 },
  medium: { cpu: 512, memory: 1024 },
  large: { cpu: 1024, memory: 2048 },
  xlarge: { cpu: 2048, memory: 4096 },
};

const { spokes: claimSpokes, ...claimSettings } = claimSchema.shape.spec.shape;
const VARIABLE = "^[A-Za-z_][A-Za-z0-9_]*$";
const NOT_A_VARIABLE = "has a name that is not a variable's. Use letters, digits and underscores.";
const REPEATED_SPOKE = "a spoke is listed twice. Remove one.";
const BELOW_MINIMUM = "is below minTasks. Raise it.";
const MOST_VARIABLES = 100;

const port = z.int().min(1).max(65_535);

function variables<Value extends z.ZodType>(value: Value): z.ZodDefault<z.ZodRecord<z.ZodString, Value>> {
  return z
    .record(z.string(), value)
    .refine((all) => Object.keys(all).every((name) => new RegExp(VARIABLE).test(name)), { error: NOT_A_VARIABLE })
    .refine((all) => Object.keys(all).length <= MOST_VARIABLES, {
      error: `is too long. List at most ${MOST_VARIABLES}.`,
    })
    .meta({
      maxProperties: MOST_VARIABLES,
      ...celRules({ rule: `self.all(name, name.matches('${VARIABLE}'))`, message: NOT_A_VARIABLE }),
    })
    .default({});
}

const secretKey = z.strictObject({
  name: textLike(/^[a-z0-9][a-z0-9.-]{0,252}$/, "a Secret's name", "Name one in this namespace.").describe(
    "The Secret.",
  ),
  key: textLike(/^[\w.-]{1,253}$/, "a Secret's key", "Use letters, digits, dots, hyphens and underscores.").describe(
    "Its key.",
  ),
});

const spoke = z.strictObject(
  { name: claimSpokes.element.shape.name, spillTo: claimSpokes.element.shape.spillTo },
  {
    error: ({ input }) =>
      label.safeParse(input).success ? `"${input}" is only a name. Write { name: ${input} }.` : undefined,
  },
);

const spokes = z
  .array(spoke)
  .min(1)
  .max(10)
  .refine((all) => repeats(all, ({ name }) => name).length === 0, { error: REPEATED_SPOKE })
  .meta(celRules({ rule: "self.all(a, self.exists_one(b, a.name == b.name))", message: REPEATED_SPOKE }));

const scaling = z
  .strictObject({
    minTasks: z
      .int()
      .min(1)
      .max(1000)
      .default(2)
      .meta(immutable("ebb moves this floor to sleep and wake. Change it on the scalable target in AWS."))
      .describe(
        "The fewest tasks in a spoke that is awake. It is set at creation only, so change it later on the scalable target.",
      ),
    maxTasks: z.int().min(1).max(1000).default(20).describe("The most tasks in each spoke."),
    requestsPerTask: z.int().min(1).max(1_000_000).default(600).describe("The autoscaling target, per minute."),
  })
  .refine(({ minTasks, maxTasks }) => minTasks <= maxTasks, { path: ["maxTasks"], error: BELOW_MINIMUM })
  // The API server also runs the rule on the default, before it has filled that in.
  .meta(
    celRules({
      rule: "!has(self.minTasks) || self.minTasks <= self.maxTasks",
      fieldPath: ".maxTasks",
      message: BELOW_MINIMUM,
    }),
  );

export const edgeServiceSpec = z.strictObject({
  image: textLike(
    /^[a-z0-9][\w./:-]{0,400}(:\w[\w.-]{0,127}|@sha256:[0-9a-f]{64})$/,
    "an image with a tag or digest",
    "Write REPOSITORY:TAG.",
  ).describe("The container image, for x86-64, with a tag or digest."),
  port: port.default(8080).describe("Where the container serves HTTP."),
  host: textLike(
    /^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z]{2,63}$/,
    "a host name",
    "Write one such as a.example.com.",
  )
    .max(128)
    .describe("Its DNS name, in one of the zones of ebb.yaml. The first service to ask for a name keeps it."),
  healthPath: textLike(/^\/[!-~]{0,255}$/, "a path", "Start with / and leave out spaces.")
    .default("/")
    .describe("Answers 200 when a task can serve."),
  size: z
    .enum(["small", "medium", "large", "xlarge"])
    .default("small")
    .describe("`small` is a quarter of a vCPU and 512 MiB. Each further size doubles that."),
  env: variables(z.string().max(4096)).describe("Environment variables."),
  secrets: variables(secretKey).describe("Environment variables taken from Secrets in this namespace."),
  spokes: spokes.describe("Where it runs, with at most one spoke in each region."),
  pool: poolName.optional().describe("The pool of hosts in each Spoke; by default its first."),
  scaling: scaling.prefault({}).describe("Target tracking on requests."),
  capacity: z
    .strictObject(claimSettings)
    .prefault({})
    .describe("When it sleeps: a CapacityClaim's spec, without spokes."),
  ownClaim: z
    .boolean()
    .optional()
    .describe("Set it to false to leave the service to a CapacityClaimSet, which a claim of its own would outrank."),
  tags: ownTags.optional().describe("For the ECS service, so that a CapacityClaimSet can select and group it."),
  internal: z
    .boolean()
    .default(false)
    .meta(immutable("a service cannot move between load balancers. Create another under a new name."))
    .describe("Puts it behind an internal load balancer. It cannot change."),
  egress: z
    .array(z.strictObject({ cidr: alignedRange.describe("The addresses."), port: port.describe("The port.") }))
    .max(20)
    .optional()
    .describe(
      "All that tasks may connect to, over TCP, beside their environment. Without it, port 443 anywhere. It opens no route and does not filter DNS. Images, secrets and logs need no entry. In your own VPC, list your endpoints.",
    ),
  environment: label.optional().describe("An ApplicationEnvironment on AWS, in this namespace, that it uses."),
});

export const edgeServiceStatus = z.object({ url: z.string().optional().describe("Set once DNS names it.") });

export type EdgeServiceSpec = z.output<typeof edgeServiceSpec>;
export type EdgeServiceStatus = z.output<typeof edgeServiceStatus>;

export function hasSecrets({ secrets, environment }: EdgeServiceSpec): boolean {
  return environment !== undefined || Object.keys(secrets).length > 0;
}
