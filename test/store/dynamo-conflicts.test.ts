import { expect, test } from "vitest";
import { DynamoStore } from "../../shared/store/dynamo-store.ts";
import { DynamoWakerStore } from "../../shared/store/dynamo-waker-store.ts";
import { LeaseLostError } from "../../shared/store/store.ts";
import { awsError, fake } from "../aws/fake.ts";
import { entry, LEASE, NOW, record, route } from "./samples.ts";

const lease = { key: "s", fence: 1, expiresAt: NOW + LEASE };
const cancelled = (...codes) =>
  Object.assign(awsError("TransactionCanceledException"), { CancellationReasons: codes.map((Code) => ({ Code })) });
const conflict = cancelled("TransactionConflict", "None");

function storeOn(answers) {
  const [dynamo, pauses] = [fake(answers), []];
  const clock = { sleep: async (ms) => pauses.push(ms) };
  const store = new DynamoStore({ dynamo, clock, stateTable: "state", auditTable: "audit" });
  return { store, dynamo, pauses, commit: () => store.commit(lease, NOW, record(1), [entry(lease, NOW, "x")]) };
}

test("a commit that meets a rival's try at the lease waits, and is sent again unchanged", async () => {
  const { commit, dynamo, pauses } = storeOn({ TransactWriteItems: [conflict, conflict, {}] });
  await commit();
  const [first, ...repeats] = dynamo.sent("TransactWriteItems");
  expect(repeats).toEqual([first, first]);
  expect(pauses).toEqual([20, 60]);
});

test("endless conflict ends the commit, and is not taken for a lost lease", async () => {
  const { commit, dynamo } = storeOn({ TransactWriteItems: () => conflict });
  await expect(commit()).rejects.toBe(conflict);
  expect(dynamo.sent("TransactWriteItems")).toHaveLength(4);
});

test("a rival that won during the conflict means a lost lease", async () => {
  const { commit } = storeOn({ TransactWriteItems: [conflict, cancelled("ConditionalCheckFailed", "None")] });
  await expect(commit()).rejects.toThrow(LeaseLostError);
});

test.each([cancelled("ThrottlingError", "None"), awsError("InternalServerError")])(
  "a commit passes on %s",
  async (error) => {
    await expect(storeOn({ TransactWriteItems: [error] }).commit()).rejects.toBe(error);
  },
);

test("a try at the lease that meets the holder's commit finds it taken", async () => {
  const { store } = storeOn({ UpdateItem: [awsError("TransactionConflictException")] });
  expect(await store.acquire("s", "b", NOW, LEASE)).toBeUndefined();
});

test("throttling is never taken for a failed condition", async () => {
  const throttled = awsError("ProvisionedThroughputExceededException");
  const { store, dynamo } = storeOn({ UpdateItem: () => throttled, PutItem: () => throttled });
  await expect(store.acquire("s", "a", NOW, LEASE)).rejects.toBe(throttled);
  await expect(store.release(lease, NOW)).rejects.toBe(throttled);
  await expect(store.leave("r", "a")).rejects.toBe(throttled);
  await expect(new DynamoWakerStore(dynamo, "waker").putRoute(route)).rejects.toBe(throttled);
});

test("single records and routes are read consistently, which moto always does", async () => {
  const { store, dynamo } = storeOn({ GetItem: () => ({}), Scan: () => ({}) });
  await store.read("s");
  const waker = new DynamoWakerStore(dynamo, "waker");
  await Promise.all([waker.readRoute("x"), waker.readChanges(), waker.listRoutes()]);
  expect(dynamo.calls.map(({ input }) => input.ConsistentRead)).toEqual([true, true, true, true]);
});
