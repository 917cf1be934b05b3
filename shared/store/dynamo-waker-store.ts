import { GetItemCommand, PutItemCommand, UpdateItemCommand } from "@aws-sdk/client-dynamodb";
import type * as z from "zod";
import { isOpen, type LeaderRecord, leaderRecordSchema } from "../api/leader-record.ts";
import {
  type OwnersCount,
  ownersCountSchema,
  type Route,
  rankOf,
  routeSchema,
  type SelfWake,
  selfWakeSchema,
} from "../api/route.ts";
import { DAY, SECOND } from "../api/time.ts";
import { type Dynamo, fromItem, type Item, ifConditionHolds, scanTable, TTL, toItem } from "./dynamo-items.ts";
import { readable, WAKER_FORMAT } from "./formats.ts";
import type { Changes, WakerStore } from "./waker-store.ts";

export const WAKER_KEY = "id";

/** Key prefixes. IAM tells by them who may write what: the waker can never write a route. */
export const WAKER_ITEMS = {
  route: "route:",
  changes: "changes",
  selfWake: "self-wake:",
  ownersCount: "count:",
  leader: "hub",
} as const;

const KEPT_MS = 30 * DAY;

function expiry(from: number): number {
  return Math.ceil((from + KEPT_MS) / SECOND);
}

function itemOf(id: string, fields: object): Item {
  return toItem({ ...fields, format: WAKER_FORMAT, [WAKER_KEY]: id });
}

export class DynamoWakerStore implements WakerStore {
  readonly #dynamo: Dynamo;
  readonly #table: string;

  constructor(dynamo: Dynamo, table: string) {
    this.#dynamo = dynamo;
    this.#table = table;
  }

  async putRoute(route: Route): Promise<void> {
    // One that is detached is kept only to turn late writes away.
    const expires = route.attachedAt === undefined && route.settings ? expiry(route.version ?? 0) : undefined;
    const put = new PutItemCommand({
      TableName: this.#table,
      Item: itemOf(WAKER_ITEMS.route + route.wakerGroupArn, { ...route, [TTL]: expires }),
      ConditionExpression: "attribute_not_exists(version) OR version <= :version",
      ExpressionAttributeValues: toItem({ ":version": route.version ?? 0 }),
    });
    await ifConditionHolds(this.#dynamo.send(put));
    await this.#count("routes");
  }

  readRoute(wakerGroupArn: string): Promise<Route | undefined> {
    return this.#read(WAKER_ITEMS.route + wakerGroupArn, routeSchema);
  }

  async listRoutes(): Promise<Route[]> {
    const items = await scanTable(this.#dynamo, {
      TableName: this.#table,
      ConsistentRead: true,
      FilterExpression: `begins_with(${WAKER_KEY}, :route)`,
      ExpressionAttributeValues: toItem({ ":route": WAKER_ITEMS.route }),
    });
    return items.map((item) => routeSchema.parse(readable(item[WAKER_KEY]?.S, fromItem(item), WAKER_FORMAT)));
  }

  noteTasksChanged(): Promise<void> {
    return this.#count("tasks");
  }

  async readChanges(): Promise<Changes> {
    const item = await this.#get(WAKER_ITEMS.changes);
    return { routes: Number(item?.routes?.N ?? 0), tasks: Number(item?.tasks?.N ?? 0) };
  }

  putSelfWake(service: string, selfWake: SelfWake): Promise<void> {
    return this.#put(WAKER_ITEMS.selfWake + service, selfWake);
  }

  readSelfWake(service: string): Promise<SelfWake | undefined> {
    return this.#read(WAKER_ITEMS.selfWake + service, selfWakeSchema);
  }

  async putOwnersCount(service: string, count: OwnersCount): Promise<void> {
    const rank = rankOf(count);
    const put = new PutItemCommand({
      TableName: this.#table,
      Item: itemOf(WAKER_ITEMS.ownersCount + service, { ...count, rank, [TTL]: expiry(count.at) }),
      ConditionExpression: "attribute_not_exists(#rank) OR #rank <= :rank",
      ExpressionAttributeNames: { "#rank": "rank" },
      ExpressionAttributeValues: toItem({ ":rank": rank }),
    });
    await ifConditionHolds(this.#dynamo.send(put));
  }

  readOwnersCount(service: string): Promise<OwnersCount | undefined> {
    return this.#read(WAKER_ITEMS.ownersCount + service, ownersCountSchema);
  }

  readLeader(): Promise<LeaderRecord | undefined> {
    return this.#read(WAKER_ITEMS.leader, leaderRecordSchema);
  }

  async putLeader(leader: LeaderRecord): Promise<void> {
    const opens = isOpen(leader) ? " OR (epoch = :epoch AND attribute_not_exists(opensAt))" : "";
    const put = new PutItemCommand({
      TableName: this.#table,
      Item: itemOf(WAKER_ITEMS.leader, leader),
      ConditionExpression: `attribute_not_exists(epoch) OR epoch < :epoch${opens}`,
      ExpressionAttributeValues: toItem({ ":epoch": leader.epoch }),
    });
    await ifConditionHolds(this.#dynamo.send(put));
  }

  async #count(what: keyof Changes): Promise<void> {
    await this.#dynamo.send(
      new UpdateItemCommand({
        ...this.#address(WAKER_ITEMS.changes),
        UpdateExpression: "ADD #counter :one",
        ExpressionAttributeNames: { "#counter": what },
        ExpressionAttributeValues: toItem({ ":one": 1 }),
      }),
    );
  }

  async #put(id: string, fields: object): Promise<void> {
    await this.#dynamo.send(new PutItemCommand({ TableName: this.#table, Item: itemOf(id, fields) }));
  }

  async #read<Value>(id: string, schema: z.ZodType<Value>): Promise<Value | undefined> {
    const item = await this.#get(id);
    return item && schema.parse(readable(id, fromItem(item), WAKER_FORMAT));
  }

  async #get(id: string): Promise<Item | undefined> {
    return (await this.#dynamo.send(new GetItemCommand({ ...this.#address(id), ConsistentRead: true }))).Item;
  }

  #address(id: string): { TableName: string; Key: Item } {
    return { TableName: this.#table, Key: { [WAKER_KEY]: { S: id } } };
  }
}
