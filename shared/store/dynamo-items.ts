import { type AttributeValue, type DynamoDBClient, ScanCommand, type ScanCommandInput } from "@aws-sdk/client-dynamodb";
import { marshall, unmarshall } from "@aws-sdk/util-dynamodb";
import { errorName } from "../api/errors.ts";
import { allPages } from "../aws/paging.ts";

export type Dynamo = Pick<DynamoDBClient, "send">;
export type Item = Record<string, AttributeValue>;

export function toItem(fields: Record<string, unknown>): Item {
  return marshall(fields, { removeUndefinedValues: true });
}

export function fromItem(item: Item | undefined): Record<string, unknown> {
  return item ? unmarshall(item) : {};
}

export function scanTable(dynamo: Dynamo, input: ScanCommandInput): Promise<Item[]> {
  return allPages(async (ExclusiveStartKey?: Item) => {
    const page = await dynamo.send(new ScanCommand({ ...input, ExclusiveStartKey }));
    return [page.Items, page.LastEvaluatedKey];
  });
}

/** The write's result, or undefined when its condition did not hold. */
export async function ifConditionHolds<Result>(write: Promise<Result>): Promise<Result | undefined> {
  try {
    return await write;
  } catch (error) {
    if (errorName(error) === "ConditionalCheckFailedException") return undefined;
    throw error;
  }
}

/** The attribute that says when DynamoDB may delete an item. */
export const TTL = "expires";
