import { DescribeServicesCommand } from "@aws-sdk/client-ecs";
import { claimId } from "../../shared/api/claim.ts";
import { sum } from "../../shared/api/collections.ts";
import type { Location } from "../../shared/api/names.ts";
import { groupPool } from "../../shared/api/names.ts";
import { type ServiceState, serviceKey } from "../../shared/api/state.ts";
import { shownPhase } from "../../shared/cycle/phases.ts";
import type { PersonApis } from "../../shared/operate/installation.ts";
import { savings } from "../../shared/operate/savings/savings.ts";
import { recordKeys } from "../../shared/store/store.ts";
import { noRequests, type RequestCounts } from "../client.ts";
import { healthyTargets } from "../cloud/elb.ts";
import { databasesOf } from "../databases.ts";
import type { Harness } from "../faults/harness.ts";
import { installationOf } from "../installation.ts";
import { isRouted } from "../routing.ts";
import { isWakerInFront, nameOf, restoreRecord } from "../safety/facts.ts";
import type { Workload } from "../workload.ts";
import type { AuditWanted, Expectation, Fact } from "./expectation.ts";

export type Seen = string | number | boolean | string[] | undefined;

function standaloneTasks({ provider }: Workload): number {
  const tasks = [...(provider?.hosts.values() ?? [])].flatMap((host) => [...host.tasks]);
  return tasks.filter(({ settings, lastStatus }) => settings.group.startsWith("family:") && lastStatus === "RUNNING")
    .length;
}

/** Reads the facts that a scenario can expect of one service. */
export class Observer {
  readonly workload: Workload;
  readonly #harness: Harness;
  readonly #start: number;
  /** Those that have had their answer. */
  readonly #requests: RequestCounts = noRequests();

  constructor(harness: Harness, workload: Workload) {
    this.workload = workload;
    this.#harness = harness;
    this.#start = harness.clock.now();
    workload.onOutcome = (outcome, copies) => {
      this.#requests[outcome] += copies;
      this.#requests.total += copies;
    };
  }

  read(fact: Fact, { audit = {} }: Expectation): Seen | Promise<Seen> {
    const { workload } = this;
    const { service, scaling } = workload;
    switch (fact) {
      case "phase": {
        const state = this.#recorded()?.state;
        return state && shownPhase(state);
      }
      case "reason":
        return this.#recorded()?.state.why.reason;
      case "says":
        return this.#recorded()?.state.why.message;
      case "audit":
        return this.#entries(audit);
      case "desiredCount":
      case "deploying":
        return service[fact];
      case "runningTasks":
        return service.count("RUNNING", "DEACTIVATING");
      case "healthyTargets":
        return isRouted(workload.shape) ? healthyTargets(workload.group) : service.healthyTasks;
      case "minTasks":
        return scaling.settings.min;
      case "maxTasks":
        return scaling.settings.max;
      case "suspended":
        return Object.entries(scaling.suspended).flatMap(([flag, set]) => (set ? flag : []));
      case "hosts":
        return workload.provider?.group.instances.size ?? 0;
      case "jobs":
        return standaloneTasks(workload);
      case "jobsDone":
        return workload.queue?.jobs.done ?? 0;
      case "jobsKilled":
        return workload.queue?.jobs.killed ?? 0;
      case "database":
        return databasesOf(workload.region, service)[0]?.status;
      case "databaseHours":
        return sum(databasesOf(workload.region, service), (database) => database.billedHours());
      case "wakerInFront":
        return isWakerInFront(workload);
      case "savedCount":
        return restoreRecord(workload)?.desiredCount ?? 0;
      case "sleeps":
        return service.counted.stops;
      case "wakes":
        return service.counted.starts;
      case "savedInstanceHours":
        return this.#savedInstanceHours();
      case "connectionsCut":
        return workload.connectionsCut;
      case "answered":
        return this.#requests.total - this.#requests.lost;
      default:
        return this.#requests[fact];
    }
  }

  /** If two claims name one service, this is the record of the one that holds it. */
  #recorded(): { claim: string; state: ServiceState } | undefined {
    const all = [...this.#harness.commits.records.values()].flatMap(({ claim, spokes }) =>
      spokes
        .filter((state) => serviceKey(state) === nameOf(this.workload))
        .map((state) => ({ claim: claimId(claim), state })),
    );
    return all.find(({ state }) => state.why.reason !== "HeldByAnotherClaim") ?? all[0];
  }

  /** Entries about the service or its pool, and those about a whole claim or the fleet. */
  #entries({ event, reason, says = "" }: AuditWanted): number {
    const { spoke, region, provider, service } = this.workload;
    const { cluster, name } = service.settings;
    const pool =
      provider && recordKeys.pool(spoke, provider.launchType ? groupPool(provider.group.name) : provider.name);
    return this.#harness.audit.filter(
      (entry) =>
        (event ?? entry.event) === entry.event &&
        (reason ?? entry.reason) === entry.reason &&
        (entry.spoke === undefined ||
          entry.claim === pool ||
          databasesOf(region, service).some((each) => entry.claim === recordKeys.database(spoke, each.name)) ||
          (entry.spoke === spoke && entry.service === `${cluster}/${name}`)) &&
        [entry.message, ...(entry.actions ?? [])].some((text) => text.includes(says)),
    ).length;
  }

  async #savedInstanceHours(): Promise<number> {
    const { world, clock } = this.#harness;
    const claim = this.#recorded()?.claim;
    if (claim === undefined) return 0;
    const query = { claim, spoke: this.workload.spoke, from: this.#start, to: clock.now() };
    // Only the hours are wanted. A client's calls would meet the faults, use up the spoke's quotas and move the clock.
    const access = ({ account, region }: Location): PersonApis => {
      const describe = world.cloud.region(account, region).apis.ecs?.DescribeServices;
      const send = async (command: { input: never }): Promise<unknown> => {
        if (command instanceof DescribeServicesCommand) return describe?.(command.input, "auditor");
        throw new Error("A scenario does not price its savings.");
      };
      return { ecs: { send } } as unknown as PersonApis;
    };
    return (await savings({ ...installationOf(world), access }, query)).total.saved.instanceHours;
  }
}
