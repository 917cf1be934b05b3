import * as z from "zod";
import { type CelRule, celRules } from "../../../api/cel.ts";
import { OCTET } from "../../../api/config-fields.ts";
import { CLOUDS } from "../../../api/config-platform.ts";
import { textLike } from "../../../api/fields.ts";
import type { Cloud } from "../../environment.ts";
import { cloud, immutable, immutableIfSet, ownTags, region } from "../../fields.ts";

const cidr = textLike(
  new RegExp(`^(10\\.${OCTET}|172\\.(1[6-9]|2\\d|3[01])|192\\.168)\\.${OCTET}\\.0/24$`),
  "a private /24",
  "Write one such as 10.200.4.0/24.",
).meta({ maxLength: 18 });

export const IMPORTABLE = ["database", "storage", "queue"] as const;

const ID_FORMS: Record<(typeof IMPORTABLE)[number], Record<Cloud, { form: string; what: string }>> = {
  database: {
    // The provider replaces an instance's name with this id, and would fight a composition that gave the name.
    aws: { form: "^db-[A-Z0-9]+$", what: "the instance's resource id, such as db-ABC123, not its name" },
    gcp: { form: "^[a-z][a-z0-9-]*$", what: "the instance's name, without its project" },
    azure: { form: "^[A-Za-z0-9_().-]+/[a-z0-9-]+$", what: "RESOURCE_GROUP/SERVER" },
  },
  storage: {
    aws: { form: "^[a-z0-9][a-z0-9.-]+$", what: "the bucket's name" },
    gcp: { form: "^[a-z0-9][a-z0-9._-]+$", what: "the bucket's name" },
    azure: { form: "^[A-Za-z0-9_().-]+/[a-z0-9]+/[a-z0-9-]+$", what: "RESOURCE_GROUP/ACCOUNT/CONTAINER" },
  },
  queue: {
    aws: {
      form: "^https://sqs[.][a-z0-9-]+[.]amazonaws[.]com([.]cn)?/[0-9]{12}/[A-Za-z0-9_.-]+$",
      what: "the queue's URL",
    },
    gcp: { form: "^[A-Za-z][A-Za-z0-9_.~+-]+/[A-Za-z][A-Za-z0-9_.~+-]+$", what: "TOPIC/SUBSCRIPTION" },
    azure: { form: "^[A-Za-z0-9_().-]+/[A-Za-z0-9-]+/[A-Za-z0-9_.-]+$", what: "RESOURCE_GROUP/NAMESPACE/QUEUE" },
  },
};

const existingId = (part: keyof typeof ID_FORMS): z.ZodString =>
  z
    .string()
    .max(240)
    .meta(immutable("remove the whole entry first, then add the other one."))
    .describe(CLOUDS.map((name) => `On ${name}, ${ID_FORMS[part][name].what}.`).join(" "));
const manage = z
  .boolean()
  .default(false)
  .describe(
    "Until this is set, it is only observed. Then ebb copies its settings once, and undoes later changes. A database loses its public address and gets 14 days of backups, deletion protection (not on azure), TLS (on gcp) and `size` if given. A bucket gets versioning, no anonymous access and TLS (on azure). Encryption, versions, disks, networks and policies stay as they are.",
  );
const connect = z
  .boolean()
  .default(false)
  .describe(
    "On aws: peers its VPC with the spokes of the services that use it. This adds a route to the main route table, which its subnets must use, and a rule to its first security group. The VPC and that group need the namespace tag too.",
  );

function existing<Shape extends z.ZodRawShape>(shape: Shape): z.ZodOptional<z.ZodObject<Shape, z.core.$strict>> {
  return z
    .strictObject(shape)
    .optional()
    .describe("Imports one that exists, in place of creating one. It is never created, replaced or deleted.");
}

const database = z.strictObject({
  type: z.enum(["postgres"]).describe("RDS, Cloud SQL or Flexible Server."),
  size: z
    .enum(["small", "medium", "large"])
    .optional()
    .describe(
      "`small` is burstable, in one zone, and the default for a new database. `medium` has 2 vCPUs and `large` 8, each with a standby in another zone. On azure, the size at creation settles whether there is a standby.",
    ),
  version: z
    .int()
    .min(15)
    // The newest that the providers of all three clouds know.
    .max(18)
    .default(17)
    .meta(immutable("ebb does not upgrade between major versions."))
    .describe("The major version of a new database. It cannot change."),
  tags: ownTags.optional().describe("For a new database on aws, so that a CapacityClaimSet can select it."),
  existing: existing({ id: existingId("database"), manage, connect }),
});

const EMPTY = "asks for nothing. Add database, storage or queue.";
const ONLY_AWS = "works on aws only. Remove it.";
const ONLY_NEW_ON_AWS = "works only for a new database on aws. Tag an existing one where it is.";
export const HOLDS_DATA = "holds data, so it cannot be removed or replaced. Put it back, or delete the environment.";
export const STILL_IMPORTED = "cannot be removed alone: an empty one would take its place. Put it back.";

const idRules = IMPORTABLE.flatMap((part) =>
  CLOUDS.map((name): CelRule => {
    const { form, what } = ID_FORMS[part][name];
    const absent = `!has(self.${part}) || !has(self.${part}.existing)`;
    return {
      rule: `self.cloud != '${name}' || ${absent} || self.${part}.existing.id.matches('${form}')`,
      fieldPath: `.${part}.existing.id`,
      message: `on ${name}, give ${what}.`,
    };
  }),
);

const dataRules: CelRule[] = [
  ...IMPORTABLE.map((part) => ({
    rule: `!has(oldSelf.${part}) || has(oldSelf.${part}.existing) || (has(self.${part}) && !has(self.${part}.existing))`,
    fieldPath: `.${part}`,
    message: HOLDS_DATA,
  })),
  ...IMPORTABLE.map((part) => ({
    rule: `!has(oldSelf.${part}) || !has(oldSelf.${part}.existing) || !has(self.${part}) || has(self.${part}.existing)`,
    fieldPath: `.${part}.existing`,
    message: STILL_IMPORTED,
  })),
];

const specFields = z.strictObject({
  cloud,
  region,
  cidr: cidr
    .optional()
    .describe(
      "The private network's addresses; by default a /24 of 10.128.0.0/9, chosen by name. It cannot change, and must not overlap a spoke or any other network that it will peer with.",
    ),
  database: database
    .optional()
    .describe(
      "A database on the private network, with 14 days of backups. Deletion protection is on, except on azure.",
    ),
  storage: z
    .strictObject({
      type: z.enum(["object"]).describe("S3, Cloud Storage, or a storage account with one container."),
      existing: existing({ id: existingId("storage"), manage }),
    })
    .optional()
    .describe("A private, versioned bucket. Earlier versions never expire."),
  queue: z
    .strictObject({ existing: existing({ id: existingId("queue") }) })
    .optional()
    .describe("SQS, a Pub/Sub topic and subscription, or a Service Bus queue."),
});

export type EnvironmentSpec = z.output<typeof specFields>;
export type DatabaseSpec = z.output<typeof database>;
export type DatabaseSize = NonNullable<DatabaseSpec["size"]>;
export type Existing = NonNullable<NonNullable<EnvironmentSpec["storage"]>["existing"]>;

/** Whether ebb provides the path from a spoke to the database. */
export function isPeered({ database }: EnvironmentSpec): boolean {
  return database !== undefined && (database.existing?.connect ?? true);
}

function checkParts(spec: EnvironmentSpec, context: z.RefinementCtx): void {
  if (!spec.database && !spec.storage && !spec.queue) context.addIssue({ code: "custom", message: EMPTY });
  if (spec.cloud !== "aws" && spec.database?.existing?.connect) {
    context.addIssue({ code: "custom", path: ["database", "existing", "connect"], message: ONLY_AWS });
  }
  if (spec.database?.tags && (spec.cloud !== "aws" || spec.database.existing)) {
    context.addIssue({ code: "custom", path: ["database", "tags"], message: ONLY_NEW_ON_AWS });
  }
  for (const part of IMPORTABLE) {
    const id = spec[part]?.existing?.id;
    const { form, what } = ID_FORMS[part][spec.cloud];
    if (id === undefined || new RegExp(form).test(id)) continue;
    context.addIssue({ code: "custom", path: [part, "existing", "id"], message: `on ${spec.cloud}, give ${what}.` });
  }
}

export const specSchema = specFields.superRefine(checkParts).meta(
  celRules(
    { rule: "has(self.database) || has(self.storage) || has(self.queue)", message: EMPTY },
    immutableIfSet("cidr", "a network keeps its addresses."),
    {
      rule: "self.cloud == 'aws' || !has(self.database) || !has(self.database.existing) || !self.database.existing.connect",
      fieldPath: ".database.existing.connect",
      message: ONLY_AWS,
    },
    {
      rule: "!has(self.database) || !has(self.database.tags) || (self.cloud == 'aws' && !has(self.database.existing))",
      fieldPath: ".database.tags",
      message: ONLY_NEW_ON_AWS,
    },
    ...idRules,
    ...dataRules,
  ),
);

const text = (description: string): z.ZodOptional<z.ZodString> => z.string().optional().describe(description);

const awsStatus = z.object({
  account: text("The account that holds everything here."),
  region: text("The region that holds everything here."),
  vpcId: text("The database's VPC. There is none without a database, or with an imported one that is not connected."),
  cidr: text("The VPC's addresses."),
  routeTableId: text("The route table of the database's subnets, which takes the routes to peers."),
  databaseSecurityGroupId: text("Admits nobody until a client adds its rule for port 5432."),
  secretArn: text("The Secrets Manager secret: a JSON object with the DATABASE_ keys of the connection Secret."),
  bucketArn: text("The bucket's ARN."),
  bucketName: text("The bucket's name."),
  queueArn: text("The queue's ARN."),
  queueUrl: text("The queue's URL."),
});

const networkStatus = z.object({ networkId: text("The private network, for peering.") });

export const statusSchema = z.object({
  secretName: text(
    "The Secret NAME-connection, which appears once every value is known. It holds CLOUD, REGION and IDENTITY; DATABASE_HOST, _PORT, _NAME, _USER and _PASSWORD; STORAGE_BUCKET and STORAGE_URL; QUEUE_SEND_TO and QUEUE_RECEIVE_FROM.",
  ),
  aws: awsStatus.optional(),
  gcp: networkStatus.optional(),
  azure: networkStatus.optional(),
});

export type EnvironmentStatus = z.output<typeof statusSchema>;
export type AwsEnvironmentStatus = z.output<typeof awsStatus>;
