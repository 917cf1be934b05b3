import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type AttributeValue, DynamoDBClient, PutItemCommand } from "@aws-sdk/client-dynamodb";
import { unmarshall } from "@aws-sdk/util-dynamodb";
import { App } from "aws-cdk-lib";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import { packagePath } from "../../infra/common/package.ts";
import { addStacks } from "../../infra/index.ts";
import { auditEntrySchema } from "../../shared/api/audit.ts";
import { collect } from "../../shared/api/collections.ts";
import { recordInTags } from "../../shared/api/format-1-tags.ts";
import { TAGS, wakerGroupName } from "../../shared/api/names.ts";
import { reasonSchema } from "../../shared/api/reasons.ts";
import { identityFromTags, isInDrainingTag, raiseFromTag } from "../../shared/api/restore-tags.ts";
import { DAY, MINUTE, SECOND } from "../../shared/api/time.ts";
import { workMessageSchema } from "../../shared/controllers/runtime/work.ts";
import { historyIn, readPolicyState } from "../../shared/demand/adaptive/policy-state.ts";
import { alarmNames } from "../../shared/demand/index.ts";
import { loadClaims } from "../../shared/input/claim-file.ts";
import { loadConfig } from "../../shared/input/config-file.ts";
import type { DynamoStore } from "../../shared/store/dynamo-store.ts";
import { DynamoWakerStore } from "../../shared/store/dynamo-waker-store.ts";
import { indexes, rateLimiters, recordKeys } from "../../shared/store/store.ts";
import { folder } from "../input/files.ts";
import { emptyDynamoStore, emptyWakerTable } from "../store/tables.ts";
import { MOTO, startMoto } from "../support/moto.ts";

// `toMatchObject` lets a release add a field with a default, and fails when it drops, renames or changes one.

type Item = Record<string, AttributeValue>;

/** When the items were written. */
const THEN = Date.UTC(2026, 0, 5, 12);
const ELB = "arn:aws:elasticloadbalancing:eu-west-1:222222222222";
const WEB = { claim: "shop/web", cluster: "apps", service: "web", appGroupArn: `${ELB}:targetgroup/web/0a` };

const path = (name: string): string => join(import.meta.dirname, "fixtures", `${name}.yaml`);
const fixture = (name: string) => parse(readFileSync(path(name), "utf8"));
const rowsOf = (name: string) => (fixture(name) as Item[]).map((item) => unmarshall(item));
const upgraded = fixture("state-items-upgraded");

describe.skipIf(!MOTO)("the frozen tables", () => {
  let moto: Awaited<ReturnType<typeof startMoto>>;
  let store: DynamoStore;
  let format2: DynamoStore;
  let waker: DynamoWakerStore;
  beforeAll(async () => {
    moto = await startMoto();
    const dynamo = new DynamoDBClient(moto.settings());
    const [hub, wakerTable] = [await emptyDynamoStore(dynamo), await emptyWakerTable(dynamo)];
    const later = await emptyDynamoStore(dynamo);
    const tables = {
      "state-items": hub.stateTable,
      "state-items-2": later.stateTable,
      "audit-items": hub.auditTable,
      "waker-items": wakerTable,
    };
    for (const [name, TableName] of Object.entries(tables))
      for (const Item of fixture(name)) await dynamo.send(new PutItemCommand({ TableName, Item }));
    [store, format2, waker] = [hub.store, later.store, new DynamoWakerStore(dynamo, wakerTable)];
  });
  afterAll(() => moto?.stop());

  it("give every record of format 1 whole, under the key that this release looks for", async () => {
    const { claim, pool, edge, overrides, watch, hub, failover } = recordKeys;
    const keys = [claim("shop/web"), claim("shop/reports"), pool("eu", "pool"), edge("eu")];
    keys.push(overrides, watch, hub, failover);
    for (const key of keys) expect(await store.read(key), key).toMatchObject(upgraded[key]);
    const { records, unreadable } = await store.list();
    expect([records.length, unreadable]).toEqual([keys.length, {}]);
  });

  it("give every record of format 2 whole", async () => {
    const rows = rowsOf("state-items-2");
    expect((await format2.list()).records).toHaveLength(rows.length);
    for (const { subject, record } of rows) expect(await format2.read(subject), subject).toMatchObject(record);
  });

  it("keep a lease, and go on from its fencing number", async () => {
    expect(await store.acquire(recordKeys.watch, "newer", THEN, MINUTE)).toBeUndefined();
    expect(await store.acquire(recordKeys.watch, "newer", THEN + MINUTE, MINUTE)).toMatchObject({
      lease: { fence: 2 },
    });
  });

  it("keep the indexes and the rate limiters", async () => {
    const { service, dependents, alarm, group } = indexes;
    const names = [service("eu/apps/web"), dependents("shop/web"), alarm("eu", "backlog"), group("eu", "hosts")];
    expect(await Promise.all(names.map((name) => store.readIndex(name)))).toEqual([
      { holder: "shop/web", members: { "shop/web": THEN - 600 * MINUTE, "shop/copy": THEN - 5 * MINUTE } },
      { holder: "shop/reports", members: { "shop/reports": 0 } },
      { holder: "shop/reports", members: { "shop/reports": 0 } },
      { holder: "pool", members: { pool: 0 } },
    ]);
    for (const line of [rateLimiters.sleep, rateLimiters.restore, rateLimiters.wake, rateLimiters.background])
      expect(await store.reserve(line("eu"), THEN, SECOND)).toBe(THEN + 6 * SECOND);
  });

  it("give every audit entry whole, by time, by claim and by spoke", async () => {
    const entries = rowsOf("audit-items").map(({ format, entry, month, ...rest }) => rest);
    entries.sort((one, other) => Date.parse(one.time) - Date.parse(other.time));
    const read = (where: object) => collect(store.readAudit({ from: THEN - DAY, to: THEN, ...where }));
    expect(await read({})).toMatchObject(entries);
    expect(await read({ claim: "shop/web" })).toMatchObject(entries.slice(0, 1));
    expect(await read({ spoke: "eu" })).toMatchObject(entries.slice(0, 2));
  });

  it("give the waker's items whole", async () => {
    const read = {
      route: await waker.readRoute(`${ELB}:targetgroup/${fixture("tags").names.wakerGroup}/0c`),
      "self-wake": await waker.readSelfWake("apps/web"),
      hub: await waker.readLeader(),
    };
    const stored = rowsOf("waker-items").flatMap(({ id, format, ...rest }) =>
      format && !id.startsWith("targets:") ? [[id.split(":")[0], rest]] : [],
    );
    expect(read).toMatchObject(Object.fromEntries(stored));
  });

  it("show the waker only the route among the Lambda's items, and not as one to follow", async () => {
    const routes = await waker.listRoutes();
    expect(routes.map(({ claim, attachedAt, settings }) => [claim, attachedAt, settings])).toEqual([
      ["shop/web", undefined, undefined],
    ]);
    expect(await waker.readChanges()).toEqual({ routes: 0, tasks: 0 });
  });
});

it("every frozen reason and event is still known", () => {
  const { reasons, events } = fixture("words");
  expect(reasonSchema.array().parse(reasons)).toEqual(reasons);
  expect(auditEntrySchema.shape.event.array().parse(events)).toEqual(events);
});

it("every frozen queue message is read whole", () => {
  const messages = fixture("queue-messages").map((body: string) => JSON.parse(body));
  expect(workMessageSchema.array().parse(messages)).toMatchObject(messages);
});

it.each([0, 1])("what Adaptive had learned in spoke %i is not forgotten", (index) => {
  const text: string = upgraded["claim:shop/reports"].spokes[index].policyState;
  const policyState = readPolicyState(text);
  expect(policyState).toMatchObject(JSON.parse(text));
  const demand = new Uint8Array(1440).fill(1, 480, 600).fill(1, 700, 710);
  expect(policyState && historyIn(policyState)).toEqual({ from: (THEN - DAY) / MINUTE, demand });
});

describe("the frozen tags", () => {
  const { names, wakerGroups, autoScalingGroups } = fixture("tags");

  it("are on resources that this release finds by the same names", () => {
    const found = { wakerGroup: wakerGroupName(WEB.claim, WEB, WEB.appGroupArn), alarms: alarmNames(WEB.claim, WEB) };
    expect(found).toMatchObject(names);
  });

  it("say whose a waker target group is, and what to put back", () => {
    const { asleep, asleepWithoutScaling, covering } = wakerGroups;
    expect([asleep, asleepWithoutScaling, covering].map(identityFromTags)).toEqual([WEB, WEB, WEB]);
    expect([asleep, asleepWithoutScaling, covering].map((tags) => recordInTags(tags).saved)).toEqual([
      {
        desiredCount: 3,
        scaling: { min: 2, suspended: { scaleIn: true, scaleOut: false, scheduled: true } },
        hosts: {},
      },
      { desiredCount: 1, hosts: {} },
      undefined,
    ]);
    expect(recordInTags(covering).minimum).toEqual({ from: 2, to: 4 });
  });

  it("say what ebb did to an Auto Scaling group", () => {
    const { raised, raisedInSteps, draining } = autoScalingGroups;
    expect(raised[TAGS.pool]).toBe("true");
    expect(raiseFromTag(raised[TAGS.raisedMinimum])).toEqual({ from: 0, to: 2 });
    expect(raiseFromTag(raisedInSteps[TAGS.raisedMinimum])).toEqual({ from: 0, to: 5, via: [4, 2] });
    const hosts = ["i-0123456789abcdef0", "i-0fedcba9876543210", "i-0aaaaaaaaaaaaaaaa"];
    expect(hosts.map((id) => isInDrainingTag(draining[TAGS.draining], id))).toEqual([true, true, false]);
  });
});

it("the frozen claim and ebb.yaml are read whole", () => {
  const config = loadConfig(path("ebb"));
  expect(config).toMatchObject(fixture("ebb"));
  expect(loadClaims(path("claim"), config)).toMatchObject([fixture("claim")]);
});

it("no resource that holds data would be replaced", () => {
  const { context } = JSON.parse(readFileSync(packagePath("cdk.json"), "utf8"));
  const app = new App({ outdir: folder, context: { ...context, "aws:cdk:bundling-stacks": [] } });
  // The platform's stacks hold no data, and are slow to make.
  addStacks(app, { ...loadConfig(path("ebb")), platform: undefined });
  const { stacks } = app.synth({ skipValidation: true });
  const resources = Object.fromEntries(stacks.map(({ stackName, template }) => [stackName, template.Resources]));
  expect(resources).toMatchObject(fixture("resources"));
});
