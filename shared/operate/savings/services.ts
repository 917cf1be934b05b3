import { groupedBy } from "../../api/collections.ts";
import { findSpoke } from "../../api/config.ts";
import { describeError } from "../../api/errors.ts";
import type { ServiceView } from "../../api/observed.ts";
import { MINUTE } from "../../api/time.ts";
import { describeServices } from "../../aws/services.ts";
import { lastSeenAsleep, sleepEndedAt } from "../../controllers/claim/audit-notes.ts";
import { describePricedTask, poolsOf } from "../costs/priced-task.ts";
import type { Installation, PersonApis } from "../installation.ts";
import { ASSUMED_TASK, type PricedTask } from "../prices.ts";
import type { PastSleep } from "../sleeps.ts";

/** One service's sleeps. */
export interface Sleeper {
  spoke: string;
  cluster: string;
  service: string;
  sleeps: PastSleep[];
  /** The capacity providers that have hosts. */
  pools: string[];
}

export interface SizedSleeper extends Sleeper {
  task: PricedTask;
  /** Why the size had to be assumed. */
  problem?: string;
}

// A working hub would have run discovery on a sleeping service again within this time.
const UNSEEN_MS = 45 * MINUTE;

/**
 * Corrects the end of an open sleep, since a hub that is down or cut off still records a running service as asleep.
 * `seen` is what ECS shows, and is left out if ECS could not be read.
 */
function withEnd(sleep: PastSleep, seen?: { view: ServiceView | undefined }): PastSleep {
  if (!sleep.open) return sleep;
  const seenAt = lastSeenAsleep(sleep.open);
  const unread = sleep.to > seenAt + UNSEEN_MS ? seenAt : undefined;
  const endedAt = seen ? sleepEndedAt(sleep.open, seen.view) : unread;
  return { ...sleep, to: Math.min(sleep.to, endedAt ?? sleep.to) };
}

function assumedSize({ pools }: Sleeper, error: unknown): Pick<SizedSleeper, "task" | "problem"> {
  const task = { capacity: pools.length > 0 ? "ec2" : "fargate", ...ASSUMED_TASK } as const;
  return { task, problem: describeError(error).replace(/^InputError: /, "") };
}

async function described(apis: PersonApis, sleeper: Sleeper, view: ServiceView | undefined): Promise<SizedSleeper> {
  const sleeps = sleeper.sleeps.map((sleep) => withEnd(sleep, { view }));
  try {
    if (!view?.taskDefinition) throw new Error("The service no longer exists.");
    const task = await describePricedTask(apis, sleeper, view, sleeps[0]?.tasks ?? 1);
    return { ...sleeper, sleeps, pools: view.launchType === "EC2" ? sleeper.pools : poolsOf(view), task };
  } catch (error) {
    return { ...sleeper, sleeps, ...assumedSize(sleeper, error) };
  }
}

async function inCluster(installation: Installation, sleepers: [Sleeper, ...Sleeper[]]): Promise<SizedSleeper[]> {
  const [{ spoke: name, cluster }] = sleepers;
  try {
    const spoke = findSpoke(await installation.config(), name);
    if (!spoke) throw new Error(`ebb.yaml has no spoke ${name}.`);
    const apis = installation.access(spoke, "auditor");
    const views = await describeServices(apis.ecs, cluster, [...new Set(sleepers.map(({ service }) => service))]);
    const sized: SizedSleeper[] = [];
    for (const each of sleepers) sized.push(await described(apis, each, views.get(each.service)));
    return sized;
  } catch (error) {
    return sleepers.map((each) => ({
      ...each,
      sleeps: each.sleeps.map((sleep) => withEnd(sleep)),
      ...assumedSize(each, error),
    }));
  }
}

/**
 * Asks ECS for each service's task size, and whether a sleep on record is still under way. A spoke gets one call at a
 * time, since wakes draw on the same quota. A spoke that cannot be read gives a warning, not an error.
 */
export async function describeSleepers(installation: Installation, all: readonly Sleeper[]): Promise<SizedSleeper[]> {
  const inSpoke = async (local: Sleeper[]): Promise<SizedSleeper[]> => {
    const sized: SizedSleeper[] = [];
    for (const group of groupedBy(local, ({ cluster }) => cluster).values())
      sized.push(...(await inCluster(installation, group)));
    return sized;
  };
  return (await Promise.all([...groupedBy(all, ({ spoke }) => spoke).values()].map(inSpoke))).flat();
}
