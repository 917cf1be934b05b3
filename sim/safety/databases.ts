// The safety rules as they apply to databases, judged by the simulated cloud's own state.

import type { CapacityClaim } from "../../shared/api/claim.ts";
import { formatDuration } from "../../shared/api/duration.ts";
import { TAGS } from "../../shared/api/names.ts";
import { HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import type { Call } from "../cloud/api.ts";
import type { Database } from "../cloud/database.ts";
import type { Region } from "../cloud/region.ts";
import type { Workload } from "../workload.ts";
import type { World } from "../world.ts";
import type { Origin } from "./history.ts";
import { type CheckedRun, RunChecker } from "./run-checker.ts";
import type { Must } from "./violation.ts";
import { databaseIn, type WriteInput } from "./writes.ts";

// CloudWatch shows a connection after a sample and its delay.
const CONNECTION_SHOWS_MS = 3 * MINUTE;
// The sweep notices a start by hand, the claim's pass follows, and then the database's.
const NOTICED_MS = 150 * SECOND;
// The sweep searches this often for a stop that no record names.
const SEARCH_MS = 5 * MINUTE;
// docs/concepts.md: a wake waits this long for its databases.
const LONGEST_WAIT_MS = HOUR;
const LATE_WRITE_MS = 17 * MINUTE;

export function isStoppedByEbb({ stoppedBy }: Database): boolean {
  return stoppedBy === "reconcile";
}

export function hasStopRecord({ parameters }: Region, { name }: Database): boolean {
  return parameters.has(`/ebb/restore/rds/${name}/stopped`);
}

function isNamed(claims: Iterable<CapacityClaim>, { name, tags }: Database): boolean {
  return [...claims].some(
    ({ metadata, spec }) =>
      spec.mode === "Enforce" &&
      metadata.namespace === tags[TAGS.namespace] &&
      spec.databases?.some((each) => each.name === name),
  );
}

interface Write {
  call: Call;
  region: Region;
  origin: Origin;
  must: Must;
}

/** Rules 4, 9 and 11, just before a database is stopped. */
export function checkDatabaseStop({ call, region, origin, must }: Write, claims: Iterable<CapacityClaim>): void {
  const database = region.databases.get(databaseIn(call.input as WriteInput) ?? "");
  if (!database || !call.operation.startsWith("Stop") || origin.late) return;
  must(isNamed(claims, database), 4, "stopped a database that no Enforce claim of its namespace names");
  must(hasStopRecord(region, database), 9, "stopped a database with nothing in its spoke to say so");
  const used = [...database.users].some(
    ({ desiredCount, countChangedAt }) => desiredCount > 0 && countChangedAt < origin.since - NOTICED_MS,
  );
  must(!used, 11, "stopped a database whose service was running");
  const shownUntil = origin.since - origin.metricLagMs - CONNECTION_SHOWS_MS;
  const connected =
    database.otherConnections > 0 &&
    database.publishedConnections(shownUntil - (shownUntil % MINUTE) - MINUTE, shownUntil);
  must(!connected, 11, "stopped a database that had a connection");
  must(origin.measured, 3, "stopped a database without a complete answer about its connections");
}

/** Those that its claim names in any spoke, and those of every other claim that it may need. */
function mayAwait({ world, checker }: CheckedRun, workload: Workload): Database[] {
  const all = allDatabases(world).map(([, database]) => database);
  // The last claim that it had, for a deleted claim's service still wakes in order.
  const { dependsOn = [], environment } = checker.history(workload).specs.at(-1) ?? {};
  if (dependsOn.length + workload.calls.length > 0 || environment) return all;
  const services = [workload, ...checker.history(workload).siblings].map(({ service }) => service);
  return all.filter(({ users }) => services.some((service) => users.has(service)));
}

function allDatabases({ cloud }: World): [Region, Database][] {
  return [...cloud.regions.values()].flatMap((region) =>
    [...region.databases.values()].map((database): [Region, Database] => [region, database]),
  );
}

/** Until when the service could rightly be kept at zero for a database that was on its way up. */
export function awaitedDatabaseUntil(run: CheckedRun, workload: Workload): number {
  const now = run.world.cloud.clock.now();
  const ends = mayAwait(run, workload).map((database) => {
    const { status, statusSince, counted } = database;
    const changing = status === "starting" || (status === "stopping" && isStoppedByEbb(database));
    if (changing) return Math.min(now, statusSince + LONGEST_WAIT_MS);
    const unread = run.conditions.struckUntil(["hub rds", "hub ssm"], workload.spoke);
    return counted.stops > 0 ? Math.max(statusSince, Math.min(now, unread)) : 0;
  });
  return Math.max(0, ...ends);
}

/** Rules 4, 6 and 8 over time: ebb starts what it has stopped once that is needed, and nothing else. */
export class DatabaseChecker extends RunChecker {
  readonly #neededSince = new Map<Database, number>();
  readonly #stopSentAt = new Map<Database, number>();

  constructor(run: CheckedRun) {
    super(run);
    run.world.cloud.onCall((call) => {
      if (call.api === "rds" && call.operation.startsWith("St")) this.#judge(call);
    });
  }

  poll(): void {
    const { checker, commits, conditions, liveness } = this.run;
    for (const [region, database] of allDatabases(this.run.world)) {
      const users = [...this.run.world.workloads.values()].filter(({ service }) => database.users.has(service));
      const named = isNamed(checker.claims.values(), database);
      const needed = !named || users.some(({ service }) => service.desiredCount > 0);
      if (database.status !== "stopped" || !isStoppedByEbb(database) || !needed) {
        this.#neededSince.delete(database);
        continue;
      }
      const since = this.#neededSince.get(database) ?? this.now;
      const from = Math.max(
        since,
        commits.emptiedAt + SEARCH_MS,
        ...users.flatMap((user) => [
          liveness.hubWorksFrom(user),
          conditions.struckUntil(["hub rds", "hub ssm"], user.spoke) + MINUTE,
        ]),
      );
      const late = this.now >= from + NOTICED_MS;
      const what = `stayed stopped for ${formatDuration(this.now - from)}, though ${named ? "its service ran" : "no Enforce claim named it"}`;
      checker.about(`${database.name} in ${region.place.region}`)(!late, named ? 6 : 8, what);
      this.#neededSince.set(database, late ? Number.POSITIVE_INFINITY : since);
    }
  }

  /**
   * RDS does not say who stopped a database. ebb takes an owner's stop for its own if its own could still land, or if it
   * was away while its owner started the database and stopped it again.
   */
  #judge(call: Call): void {
    const { world, checker, liveness } = this.run;
    const region = world.cloud.region(call.account, call.region);
    const database = region.databases.get(databaseIn(call.input as WriteInput) ?? "");
    if (!database) return;
    if (call.operation.startsWith("Stop")) this.#stopSentAt.set(database, this.now);
    if (call.operation.startsWith("Stop") || database.status !== "stopped" || isStoppedByEbb(database)) return;
    const users = [...world.workloads.values()].filter(({ service }) => database.users.has(service));
    const sentAt = this.#stopSentAt.get(database) ?? Number.NEGATIVE_INFINITY;
    const hampered = users.some((user) => liveness.hubWorksFrom(user, "waker") > Math.max(0, sentAt - LATE_WRITE_MS));
    const unread = users.some(({ spoke }) => this.run.conditions.struckUntil(["hub rds", "hub ssm"], spoke) > 0);
    const mistaken = hasStopRecord(region, database) && (hampered || unread || this.run.commits.emptiedAt > 0);
    const late = checker.origins.get(call.input as object)?.late;
    checker.about(`${call.operation} in ${call.region}`)(
      late || mistaken,
      4,
      "started a database that its owner had stopped",
    );
  }
}
