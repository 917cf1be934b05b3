import { beforeEach, expect, test } from "vitest";
import type { WakerStore } from "../../shared/store/waker-store.ts";
import { NOW, route } from "./samples.ts";

/** What every WakerStore does. `open` gives an empty one. */
export function wakerStoreContract(open) {
  let store: WakerStore;
  beforeEach(async () => {
    store = await open();
  });

  test("a route is replaced whole", async () => {
    expect(await store.readRoute(route.wakerGroupArn)).toBeUndefined();
    await store.putRoute({ ...route, selfWakeNotBefore: NOW });
    await store.putRoute(route);
    expect(await store.readRoute(route.wakerGroupArn)).toEqual(route);
  });

  test("a route gives way only to one whose version is as high, and one with no version to any", async () => {
    const kept = [];
    for (const [index, version] of [undefined, 5, 4, undefined, 5, 6].entries()) {
      await store.putRoute({ ...route, version, holdMs: index });
      kept.push((await store.readRoute(route.wakerGroupArn)).holdMs);
    }
    expect(kept).toEqual([0, 1, 1, 1, 4, 5]);
  });

  test("the routes are listed, attached or not, and nothing else is", async () => {
    const detached = { ...route, wakerGroupArn: "other", attachedAt: undefined };
    await store.putSelfWake("x", { at: NOW, demandSince: NOW, desiredCount: 2 });
    await store.putOwnersCount("x", { count: 0, at: NOW, by: "ana" });
    await store.putLeader({ epoch: 1, hub: "us-west-2", from: "us-east-2" });
    await store.noteTasksChanged();
    expect(await store.listRoutes()).toEqual([]);
    for (const each of [route, detached]) await store.putRoute(each);
    expect(new Set(await store.listRoutes())).toEqual(new Set([route, detached]));
  });

  test("routes and tasks are counted apart, and a repeated write counts again", async () => {
    expect(await store.readChanges()).toEqual({ routes: 0, tasks: 0 });
    await store.noteTasksChanged();
    expect(await store.readChanges()).toEqual({ routes: 0, tasks: 1 });
    // The first try may have stored the route, and failed before it was counted.
    await store.putRoute(route);
    await store.putRoute(route);
    expect(await store.readChanges()).toEqual({ routes: 2, tasks: 1 });
  });

  test("a leader record is replaced only by a later epoch, or by the open record of its own", async () => {
    const closed = { epoch: 3, hub: "us-west-2", from: "us-east-2", by: "ana" };
    const open = { ...closed, opensAt: 0 };
    const next = { epoch: 4, hub: "us-east-2", from: "us-west-2" };
    const held = [await store.readLeader()];
    for (const offered of [closed, { ...closed, by: "bo" }, open, closed, { ...open, opensAt: NOW }, next, open]) {
      await store.putLeader(offered);
      held.push(await store.readLeader());
    }
    expect(held).toEqual([undefined, closed, closed, open, open, open, next, next]);
  });

  test("a self-wake keeps the latest, and shares no key", async () => {
    const selfWake = { at: NOW, demandSince: NOW - 1, desiredCount: 2 };
    await store.putSelfWake("x", { ...selfWake, desiredCount: 1 });
    await store.putSelfWake("x", selfWake);
    expect(await store.readSelfWake("x")).toEqual(selfWake);
    const others = [store.readSelfWake("y"), store.readRoute("x"), store.readOwnersCount("x")];
    expect(await Promise.all(others)).toEqual([undefined, undefined, undefined]);
  });

  test("an owner's count gives way only to a later one, or to a start in the same second", async () => {
    const kept = [];
    for (const [count, seconds] of [
      [0, 0],
      [3, -1],
      [2, 0],
      [0, 0],
      [0, 1],
    ]) {
      await store.putOwnersCount("x", { count, at: NOW + seconds * 1000, by: "ana" });
      kept.push((await store.readOwnersCount("x")).count);
    }
    expect(kept).toEqual([0, 0, 2, 2, 0]);
    expect(await store.readOwnersCount("x")).toEqual({ count: 0, at: NOW + 1000, by: "ana" });
  });
}
