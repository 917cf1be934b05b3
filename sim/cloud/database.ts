import type { DBCluster, DBInstance } from "@aws-sdk/client-rds";
import { awsError } from "./api.ts";
import { HOUR, MINUTE, SECOND } from "./clock.ts";
import type { Place } from "./place.ts";
import type { Service } from "./service.ts";

export const DATABASE_CLASS = "db.t4g.medium";
const LONGEST_STOP_MS = 7 * 24 * HOUR;
const LEAST_BILLED_MS = 10 * MINUTE;

export interface DatabaseSettings {
  kind?: "instance" | "cluster";
  tags?: Record<string, string>;
  /** Fields to describe, such as its class or its replicas. */
  described?: Partial<DBInstance> & Partial<DBCluster>;
}

/** An RDS instance, or an Aurora cluster with one instance. */
export class Database {
  readonly name: string;
  readonly kind: "instance" | "cluster";
  readonly arn: string;
  readonly endpoint: string;
  readonly tags: Record<string, string>;
  readonly settings: DatabaseSettings;
  /** Each of their running tasks keeps a connection open. */
  readonly users = new Set<Service>();
  /** Connections from anywhere else. */
  otherConnections = 0;
  /** CloudWatch gets no points from it. */
  silent = false;
  status: "available" | "stopping" | "stopped" | "starting" = "available";
  statusSince: number;
  /** Who last stopped it, and when. */
  stoppedBy: string | undefined;
  stoppedAt = Number.NEGATIVE_INFINITY;
  /** When RDS will start it unasked. */
  restartAt: number | undefined;
  readonly counted = { stops: 0, starts: 0 };
  readonly #place: Place;
  /** By the minute. */
  readonly #connections = new Map<number, number>();
  #billedMs = 0;
  #billedSince: number | undefined;

  constructor(place: Place, name: string, settings: DatabaseSettings) {
    const { clock } = place;
    this.#place = place;
    this.name = name;
    this.settings = settings;
    this.kind = settings.kind ?? "instance";
    this.arn = place.arn("rds", `${this.kind === "cluster" ? "cluster" : "db"}:${name}`);
    this.endpoint = `${name}.${this.kind === "cluster" ? "cluster-" : ""}c9akciq32xyz.${place.region}.rds.amazonaws.com`;
    this.tags = { ...settings.tags };
    this.statusSince = clock.now();
    this.#billedSince = clock.now();
    clock.every(MINUTE, 30 * SECOND, () => {
      if (this.serves && !this.silent) this.#connections.set(Math.floor(clock.now() / MINUTE), this.connections);
    });
  }

  get serves(): boolean {
    return this.status === "available";
  }

  get connections(): number {
    const tasks = [...this.users].reduce((sum, service) => sum + service.count("RUNNING", "DEACTIVATING"), 0);
    return this.serves ? tasks + this.otherConnections : 0;
  }

  /** Instance hours, from each start until it has stopped. Storage is billed all the time. */
  billedHours(): number {
    const now = this.#place.clock.now();
    return (this.#billedMs + now - (this.#billedSince ?? now)) / HOUR;
  }

  /** The highest `DatabaseConnections` that CloudWatch shows for the period. Zero is a point like any other. */
  publishedConnections(from: number, to: number): number | undefined {
    const { clock, assumptions } = this.#place;
    const end = Math.min(to, clock.now() - assumptions.metricDelayMs[1]);
    const points: number[] = [];
    for (let at = from; at + MINUTE <= end; at += MINUTE) {
      const point = this.#connections.get(at / MINUTE);
      if (point !== undefined) points.push(point);
    }
    return points.length > 0 ? Math.max(...points) : undefined;
  }

  stop(caller: string): void {
    const { clock, random, assumptions } = this.#place;
    const { ReadReplicaDBInstanceIdentifiers, ReadReplicaSourceDBInstanceIdentifier, ReadReplicaIdentifiers } =
      this.settings.described ?? {};
    if (
      ReadReplicaDBInstanceIdentifiers?.length ||
      ReadReplicaIdentifiers?.length ||
      ReadReplicaSourceDBInstanceIdentifier
    )
      throw this.#refusal("has a read replica, or is one");
    if (this.status !== "available") throw this.#refusal("is not in available state");
    this.counted.stops++;
    this.stoppedBy = caller;
    this.stoppedAt = clock.now();
    this.#enter("stopping");
    clock.after(random.within(assumptions.databaseStopMs), () => {
      const restartAt = clock.now() + LONGEST_STOP_MS;
      this.#billedMs += Math.max(LEAST_BILLED_MS, clock.now() - (this.#billedSince ?? 0));
      this.#billedSince = undefined;
      this.restartAt = restartAt;
      this.#enter("stopped");
      clock.after(LONGEST_STOP_MS, () => this.restartAt === restartAt && this.start());
    });
  }

  start(): void {
    const { clock, random, assumptions } = this.#place;
    if (this.status !== "stopped") throw this.#refusal("is not in stopped state");
    this.counted.starts++;
    this.restartAt = undefined;
    this.#billedSince = clock.now();
    this.#enter("starting");
    clock.after(random.within(assumptions.databaseStartMs), () => this.#enter("available"));
  }

  #enter(status: Database["status"]): void {
    this.status = status;
    this.statusSince = this.#place.clock.now();
  }

  #refusal(problem: string): Error {
    const name = this.kind === "cluster" ? "InvalidDBClusterStateFault" : "InvalidDBInstanceStateFault";
    return awsError(name, `The DB ${this.kind} ${this.name} ${problem}.`);
  }
}
