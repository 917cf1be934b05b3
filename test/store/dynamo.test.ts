import { DynamoDBClient, PutItemCommand, ScanCommand } from "@aws-sdk/client-dynamodb";
import { marshall, unmarshall } from "@aws-sdk/util-dynamodb";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { collect } from "../../shared/api/collections.ts";
import { DAY } from "../../shared/api/time.ts";
import type { Dynamo } from "../../shared/store/dynamo-items.ts";
import { dynamoItems } from "../../shared/store/dynamo-state-items.ts";
import { DynamoStore } from "../../shared/store/dynamo-store.ts";
import { DynamoWakerStore } from "../../shared/store/dynamo-waker-store.ts";
import { commandsIn, recording } from "../aws/commands.ts";
import { MOTO, startMoto } from "../support/moto.ts";
import { entry, LEASE, NOW, record, route, sleepingClaim } from "./samples.ts";
import { storeContract } from "./store-contract.ts";
import { emptyDynamoStore, emptyWakerTable } from "./tables.ts";
import { wakerStoreContract } from "./waker-store-contract.ts";

describe.skipIf(!MOTO)("on moto", () => {
  const answered = new Set();
  let moto: Awaited<ReturnType<typeof startMoto>>;
  let dynamo: Dynamo;
  beforeAll(async () => {
    moto = await startMoto();
    dynamo = recording(new DynamoDBClient(moto.settings()), answered);
  });
  afterAll(() => moto?.stop());

  const rowsOf = async (TableName) =>
    (await dynamo.send(new ScanCommand({ TableName }))).Items.map((item) => unmarshall(item));
  const put = (TableName, fields) => dynamo.send(new PutItemCommand({ TableName, Item: marshall(fields) }));

  describe("DynamoStore", () => {
    storeContract(async () => (await emptyDynamoStore(dynamo)).store);

    test("an audit entry is plain attributes, for reading in the console", async () => {
      const { store, auditTable } = await emptyDynamoStore(dynamo);
      const { lease } = await store.acquire("s", "a", NOW, LEASE);
      await store.commit(lease, NOW, record(1), [entry(lease, NOW, "Quiet for 30m.")]);
      expect(await rowsOf(auditTable)).toEqual([
        {
          ...entry(lease, NOW, "Quiet for 30m."),
          entry: "2026-01-13T09:00:00.000Z #0000000001.000",
          month: "2026-01 #1",
          format: 1,
        },
      ]);
    });

    test("an audit entry is never overwritten, and the commit that tries writes nothing", async () => {
      const { store, auditTable } = await emptyDynamoStore(dynamo);
      const { lease } = await store.acquire("s", "a", NOW, LEASE);
      const earlier = { claim: "shop/web", entry: "2026-01-13T09:00:00.000Z #0000000001.001", message: "earlier" };
      await put(auditTable, earlier);
      const commit = store.commit(lease, NOW, record(1), [entry(lease, NOW, "free"), entry(lease, NOW, "clashes")]);
      await expect(commit).rejects.toMatchObject({ name: "TransactionCanceledException" });
      expect(await rowsOf(auditTable)).toEqual([earlier]);
      expect(await store.read("s")).toBeUndefined();
    });

    test("a failover can remove an item, any number of times", async () => {
      const { stateTable } = await emptyDynamoStore(dynamo);
      for (const subject of ["gone", "kept"]) await put(stateTable, { subject });
      for (let turn = 0; turn < 2; turn++) await dynamoItems(dynamo, stateTable).remove("gone");
      expect(await rowsOf(stateTable)).toEqual([{ subject: "kept" }]);
    });

    test("listing and audit go through every page", async () => {
      const { store, ...options } = await emptyDynamoStore(dynamo);
      for (const version of [1, 2, 3, 4, 5]) {
        const { lease } = await store.acquire(`s${version}`, "a", NOW, LEASE);
        await store.commit(lease, NOW, record(version), [entry(lease, NOW + version, String(version))]);
      }
      const send = (command) => dynamo.send(new command.constructor({ ...command.input, Limit: 2 }));
      const paged = new DynamoStore({ ...options, dynamo: { send } });
      expect((await paged.list()).records.map(({ schedule }) => schedule.requeueAt).sort()).toEqual([1, 2, 3, 4, 5]);
      expect(
        (await collect(paged.readAudit({ claim: "shop/web", from: NOW, to: NOW + 9 })))
          .map(({ message }) => message)
          .join(""),
      ).toBe("12345");
    });

    test.each([
      ["newer", { format: 3, record: record(1) }, "bad is in format 3, and this release reads up to 2."],
      ["damaged", { format: 2, record: { ...record(1), schedule: {} } }, "bad is damaged at record.schedule.requeueAt"],
    ])("a %s record is reported, left as it is, and holds up no other", async (_kind, fields, cause) => {
      const { store, stateTable } = await emptyDynamoStore(dynamo);
      await put(stateTable, { subject: "bad", ...fields });
      await put(stateTable, { subject: "good", format: 2, record: record(7) });
      expect(await store.list()).toEqual({ records: [record(7)], unreadable: { bad: expect.stringContaining(cause) } });
      await expect(store.read("bad")).rejects.toThrow(cause);
      await expect(store.acquire("bad", "a", NOW, LEASE)).rejects.toThrow(cause);
      // No lease is left behind to keep out a release that can read it.
      expect(await rowsOf(stateTable)).toContainEqual({ subject: "bad", fence: 1, ...fields });
    });
  });

  test("only the record of a claim that a set has released expires, until it is claimed again", async () => {
    const { store, stateTable } = await emptyDynamoStore(dynamo);
    const released = { ...sleepingClaim, deleted: true, spokes: [] };
    const keptBy = { name: "previews", createdAt: NOW };
    const expiries = [];
    for (const each of [released, { ...released, keptBy }, { ...sleepingClaim, keptBy }]) {
      const { lease } = await store.acquire("claim:shop/web", "a", NOW, LEASE);
      await store.commit(lease, NOW, each, []);
      await store.release(lease, NOW, each);
      expiries.push((await rowsOf(stateTable))[0].expires);
    }
    expect(expiries).toEqual([undefined, (NOW + 90 * DAY) / 1000, undefined]);
  });

  describe("DynamoWakerStore", () => {
    wakerStoreContract(async () => new DynamoWakerStore(dynamo, await emptyWakerTable(dynamo)));

    test("only a detached route expires: after 30 days, in the seconds that DynamoDB expects", async () => {
      const table = await emptyWakerTable(dynamo);
      const store = new DynamoWakerStore(dynamo, table);
      const expiry = async () => (await rowsOf(table)).find(({ id }) => id.startsWith("route:")).expires;
      await store.putRoute({ ...route, attachedAt: undefined, version: NOW });
      expect(await expiry()).toBe((NOW + 30 * DAY) / 1000);
      await store.putRoute(route);
      expect(await expiry()).toBeUndefined();
    });

    test("routes are listed through every page, though some hold none", async () => {
      const table = await emptyWakerTable(dynamo);
      const send = (command) => dynamo.send(new command.constructor({ ...command.input, Limit: 1 }));
      const store = new DynamoWakerStore(dynamo, table);
      for (const wakerGroupArn of "abc") await store.putRoute({ ...route, wakerGroupArn });
      const listed = await new DynamoWakerStore({ send }, table).listRoutes();
      expect(listed.map(({ wakerGroupArn }) => wakerGroupArn).sort()).toEqual([..."abc"]);
    });

    test("a damaged route is an error, not a missing one", async () => {
      const table = await emptyWakerTable(dynamo);
      await put(table, { id: "route:x", format: 1, claim: "shop/web" });
      await expect(new DynamoWakerStore(dynamo, table).readRoute("x")).rejects.toThrow("wakerGroupArn");
    });
  });

  // Stays last: it looks back at the tests above.
  test("moto has answered every command that the stores use", () => {
    expect(commandsIn("shared/store").filter((command) => !answered.has(command))).toEqual([]);
  });
});
