import { type CfnResource, RemovalPolicy, Stack } from "aws-cdk-lib";
import { type ITable, StreamViewType, Table, TableEncryptionV2, TableV2 } from "aws-cdk-lib/aws-dynamodb";
import type { Construct } from "constructs";
import type { HubConfig } from "../../shared/api/config-hub.ts";
import { AUDIT_TABLE, STATE_TABLE, stateTableName } from "../../shared/api/names.ts";
import { AUDIT_INDEXES, AUDIT_KEYS } from "../../shared/store/dynamo-audit.ts";
import { TTL } from "../../shared/store/dynamo-items.ts";
import { STATE_KEY } from "../../shared/store/dynamo-store.ts";
import { acknowledge } from "../common/stack.ts";
import { durableTable, textKey } from "../common/storage.ts";

interface HubTables {
  state: ITable;
  audit: ITable;
  /** The audit table, where this stack owns its stream. */
  watched?: Table;
}

/** `replicaRemovalPolicy` does this only under a feature flag, which the user's app may not set. */
function retainReplica(table: Table, region: string): void {
  const replica = table.node.findChild(`Replica${region}`).node.defaultChild as CfnResource;
  replica.addPropertyOverride("SkipReplicaDeletion", true);
}

/**
 * CloudFormation cannot turn a table into a GlobalTable without deleting it, so the replicas are added by the CDK's
 * custom resource, which changes the table in place.
 */
export function primaryTables(scope: Construct, { standby }: HubConfig): HubTables {
  const replicated = standby && { replicationRegions: [standby.region] };
  const state = durableTable(scope, "State", {
    tableName: STATE_TABLE,
    partitionKey: textKey(STATE_KEY),
    timeToLiveAttribute: TTL,
    ...replicated,
  });
  const audit = durableTable(scope, "Audit", {
    tableName: AUDIT_TABLE,
    partitionKey: textKey(AUDIT_KEYS.partition),
    sortKey: textKey(AUDIT_KEYS.sort),
    stream: StreamViewType.NEW_AND_OLD_IMAGES,
    ...replicated,
  });
  for (const [indexName, key] of Object.entries(AUDIT_INDEXES)) {
    audit.addGlobalSecondaryIndex({ indexName, partitionKey: textKey(key), sortKey: textKey(AUDIT_KEYS.sort) });
  }
  if (standby) {
    const provider = Stack.of(scope).node.findChild("@aws-cdk/aws-dynamodb.ReplicaProvider");
    const reason = "The CDK defines the functions that add a replica, and their roles.";
    const rules = ["IAM4", "IAM5", "L1", "SF1", "SF2"].map((rule) => [`AwsSolutions-${rule}`, reason]);
    for (const table of [state, audit]) retainReplica(table, standby.region);
    for (const each of [provider, state, audit]) acknowledge(each, Object.fromEntries(rules));
  }
  return { state, audit, watched: audit };
}

/** The standby has its own state table, so that a primary that comes back cannot overwrite its records by replication. */
export function standbyTables(scope: Construct, primary: HubConfig): HubTables {
  const state = new TableV2(scope, "State", {
    tableName: stateTableName(true),
    partitionKey: textKey(STATE_KEY),
    timeToLiveAttribute: TTL,
    encryption: TableEncryptionV2.awsManagedKey(),
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    deletionProtection: true,
    removalPolicy: RemovalPolicy.RETAIN,
    replicas: [{ region: primary.region }],
  });
  return { state, audit: Table.fromTableName(scope, "Audit", AUDIT_TABLE) };
}
