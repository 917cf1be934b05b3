import { overlap } from "../../addresses.ts";
import { AWS } from "../../aws.ts";
import type { Composed } from "../../composed.ts";
import { known, Refusal } from "../../errors.ts";
import { addSecret } from "../../managed.ts";
import { EXTERNAL_NAME, type Fields, providerType, secretContents, textAt } from "../../objects.ts";
import { publishedSpokes } from "../../spoke-facts.ts";
import { addCompanion, addImport, backupDays, type Imported } from "./imports.ts";
import { importedLogin } from "./login.ts";
import {
  addressRange,
  BACKUP_DAYS,
  DATABASE_NAME,
  DATABASE_PORT,
  DATABASE_USER,
  type DatabaseConnection,
  databaseKeys,
  type EnvironmentSite,
  halves,
} from "./parts.ts";
import type { DatabaseSize, DatabaseSpec } from "./schema.ts";

export const AWS_DATABASE = {
  securityGroup: AWS.securityGroup,
  secret: AWS.secret,
  secretVersion: AWS.secretVersion,
  vpc: providerType("aws", "ec2", "VPC"),
  subnet: providerType("aws", "ec2", "Subnet"),
  subnetGroup: providerType("aws", "rds", "SubnetGroup"),
  instance: providerType("aws", "rds", "Instance"),
};

// Newer accounts have no zone b in these regions.
const SECOND_ZONE: Record<string, string> = { "ap-northeast-1": "c", "us-west-1": "c" };

/** What a peering needs of a database's network. Each reader throws Pending. */
interface Network {
  vpc: () => Composed;
  cidr: () => string;
  securityGroup: () => Composed;
}

/** VPCs with overlapping addresses cannot peer, and a VPC's addresses cannot change, so they are checked before creation. */
function addressesApartFromSpokes(site: EnvironmentSite): string {
  const settled = textAt(site.composer.inputs.observed.network?.object, "spec.forProvider.cidrBlock");
  if (settled) return settled;
  const spokes = publishedSpokes(site.composer);
  const holderOf = (range: string): string | undefined =>
    spokes.find(({ isolation }) => isolation && overlap(isolation.cidr, range))?.name;
  const range = addressRange(site, (each) => holderOf(each) === undefined);
  const holder = holderOf(range);
  if (!holder) return range;
  throw new Refusal("spec.cidr", `${range} is inside the spoke "${holder}". Create the environment with another.`);
}

/** A VPC with no gateway. It outlives the environment, as the database in it does. */
function addNetwork(site: EnvironmentSite): Network & { subnetGroup: Composed } {
  const { addKept, region, tags } = site;
  const cidrBlock = addressesApartFromSpokes(site);
  const vpc = addKept("network", AWS_DATABASE.vpc, () => ({ region, tags, cidrBlock, enableDnsHostnames: true }));
  const inVpc = (): Fields => ({ region, tags, vpcId: vpc.output("id") });

  const zones = ["a", SECOND_ZONE[region] ?? "b"];
  const subnets = halves(cidrBlock).map((half, index) => {
    const settings = { cidrBlock: half, availabilityZone: `${region}${zones[index]}`, mapPublicIpOnLaunch: false };
    return addKept(`subnet-${index}`, AWS_DATABASE.subnet, () => ({ ...inVpc(), ...settings }));
  });
  const groupFields = (): Fields => ({ region, tags, subnetIds: subnets.map((subnet) => subnet.output("id")) });
  const subnetGroup = addKept("subnet-group", AWS_DATABASE.subnetGroup, groupFields, site.name(63));
  const securityGroup = addKept("database-security-group", AWS.securityGroup, () => ({
    ...inVpc(),
    name: site.name(63),
    description: "Each client of the database adds its own rule.",
  }));
  return { vpc: () => vpc, cidr: () => cidrBlock, subnetGroup, securityGroup: () => securityGroup };
}

/** The network around an imported database. It is only observed: a peering adds its own route and rule. */
function findNetwork(site: EnvironmentSite, instance: Imported): Network {
  const location = { region: site.region };
  // A rule cannot move, and AWS lists a database's groups in no fixed order.
  const chosen = site.composer.inputs.observed["imported-security-group"]?.object.metadata.annotations;
  const securityGroup = addCompanion(site, "security-group", {
    location,
    type: AWS.securityGroup,
    name: () => chosen?.[EXTERNAL_NAME] ?? instance().output("vpcSecurityGroupIds.0"),
  });
  const vpc = addCompanion(site, "network", {
    location,
    type: AWS_DATABASE.vpc,
    name: () => securityGroup().output("vpcId"),
  });
  // Nothing else reads it until a service asks for a peering, and a missing tag should show before then.
  site.composer.attempt("connect", vpc);
  return { vpc, cidr: () => vpc().output("cidrBlock"), securityGroup };
}

const CLASSES: Record<DatabaseSize, string> = {
  small: "db.t4g.small",
  medium: "db.m6g.large",
  large: "db.m6g.2xlarge",
};
const GUARDRAILS = { publiclyAccessible: false, deletionProtection: true, deleteAutomatedBackups: false };
const NOT_COPIED =
  /^(address|allocatedStorage|arn|availabilityZone|caCertIdentifier|endpoint|engineVersion(Actual)?|hostedZoneId|id|identifierPrefix|latestRestorableTime|listenerEndpoint|masterUserSecret|replicas|resourceId|status|tagsAll|upgradeRolloutOrder)$/;

interface Database {
  connection: () => DatabaseConnection;
  network?: Network;
}

function instanceSettings(site: EnvironmentSite, { size = "small", version, tags }: DatabaseSpec): Fields {
  return {
    ...GUARDRAILS,
    region: site.region,
    tags: { ...tags, ...site.tags },
    identifier: site.name(63),
    // From version 15, RDS refuses connections without TLS by default.
    engine: "postgres",
    engineVersion: String(version),
    instanceClass: CLASSES[size],
    multiAz: size !== "small",
    storageType: "gp3",
    storageEncrypted: true,
    maxAllocatedStorage: 1000,
    backupRetentionPeriod: BACKUP_DAYS,
    copyTagsToSnapshot: true,
    dbName: DATABASE_NAME,
    username: DATABASE_USER,
    autoGeneratePassword: true,
    passwordSecretRef: { name: site.composer.objectName("database-password"), key: "password" },
  };
}

function createDatabase(site: EnvironmentSite, spec: DatabaseSpec): Database {
  const network = addNetwork(site);
  const instance = site.add(
    "database",
    AWS_DATABASE.instance,
    () => ({
      ...instanceSettings(site, spec),
      dbSubnetGroupName: network.subnetGroup.externalName(),
      vpcSecurityGroupIds: [network.securityGroup().output("id")],
    }),
    // RDS grows the disk by itself.
    { lifecycle: "kept", connection: true, initProvider: () => ({ allocatedStorage: 20 }) },
  );
  const connection = (): DatabaseConnection => ({
    host: instance.output("address"),
    port: String(DATABASE_PORT),
    name: DATABASE_NAME,
    user: DATABASE_USER,
    password: instance.connection("password"),
  });
  return { network, connection };
}

function importDatabase(site: EnvironmentSite, id: string, { size, existing }: DatabaseSpec): Database {
  const instance = addImport(site, {
    part: "database",
    type: AWS_DATABASE.instance,
    externalName: id,
    location: { region: site.region },
    takeover: {
      notCopied: NOT_COPIED,
      required: ["instanceClass"],
      guardrails: (settings) => ({
        ...GUARDRAILS,
        backupRetentionPeriod: backupDays(settings.backupRetentionPeriod),
        instanceClass: size && CLASSES[size],
      }),
    },
  });
  return {
    network: existing?.connect ? findNetwork(site, instance) : undefined,
    connection: () => ({
      host: instance().output("address"),
      port: instance().output("port"),
      ...importedLogin(site.composer),
    }),
  };
}

export function addDatabase(site: EnvironmentSite, spec: DatabaseSpec): Database {
  return spec.existing ? importDatabase(site, spec.existing.id, spec) : createDatabase(site, spec);
}

/**
 * The provider cannot change a version's value, so each new login is another pair of resources. Returns the suffix of
 * their keys, which is a count: a digest in a name could confirm a guess at the password.
 */
function loginSuffix({ composer }: EnvironmentSite, json: string | undefined): string {
  const { observed } = composer.inputs;
  const suffix = (count: number): string => (count > 1 ? `-${count}` : "");
  const counts = Object.keys(observed).flatMap((key) => /^credentials-\w+-(\d+)$/.exec(key)?.[1] ?? []);
  const latest = Math.max(1, ...counts.map(Number));
  const stored = secretContents(observed[`credentials-source${suffix(latest)}`]?.object).get("json");
  return suffix(stored && json && stored !== json ? latest + 1 : latest);
}

/** ECS cannot read a Kubernetes Secret, so the credentials are copied to Secrets Manager. Returns the ARN's reader. */
export function addCredentials(site: EnvironmentSite, { connection }: Database): () => string {
  const { composer, add, region, tags } = site;
  const json = (): string => JSON.stringify(databaseKeys(connection()));
  const suffix = loginSuffix(site, known(json));
  const source = addSecret(composer, { key: `credentials-source${suffix}` }, () => ({ json: json() }));
  // Once the environment is gone, this is the only copy of a password that ebb generated.
  const generated = !composer.spec.database?.existing;
  const name = site.name(128, generated ? "database" : "imported");
  const settings = { region, tags, name, recoveryWindowInDays: generated ? 30 : 0 };
  const secret = add("credentials", AWS.secret, () => settings, { lifecycle: generated ? "kept" : "managed" });
  const version = site.addKept(`credentials-version${suffix}`, AWS.secretVersion, () => {
    source.awaitReady();
    return { region, secretId: secret.output("arn"), secretStringSecretRef: { name: source.name, key: "json" } };
  });
  return () => {
    // A task that is given an empty secret fails to start.
    version.awaitReady();
    return secret.output("arn");
  };
}
