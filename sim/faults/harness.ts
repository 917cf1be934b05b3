import type { AuditEntry } from "../../shared/api/audit.ts";
import { isoTime, MINUTE, SECOND } from "../../shared/api/time.ts";
import { noRequests, type RequestShape, sendRequests } from "../client.ts";
import type { VirtualClock } from "../cloud/clock.ts";
import type { HttpRequest } from "../cloud/http.ts";
import { CommitLog } from "../safety/commit-log.ts";
import { DatabaseChecker } from "../safety/databases.ts";
import { ID_HEADER } from "../safety/exchange.ts";
import { InvariantChecker } from "../safety/invariants.ts";
import { LivenessChecker, POLL_EVERY_MS } from "../safety/liveness.ts";
import { Losses } from "../safety/losses.ts";
import { OwnersChecker } from "../safety/owners.ts";
import { Refusals } from "../safety/refusals.ts";
import { RequestChecker } from "../safety/requests.ts";
import type { Workload } from "../workload.ts";
import type { World } from "../world.ts";
import { Cluster } from "./cluster.ts";
import { Conditions } from "./conditions.ts";
import { Distortions } from "./distortions.ts";
import { disturbEvents } from "./events.ts";
import { faultyRuntime } from "./faulty-runtime.ts";
import { injectEvent } from "./inject.ts";
import { type InjectedEvent, isDisturbance } from "./injected-event.ts";
import { Owner } from "./owners.ts";
import { Rng } from "./rng.ts";
import type { FaultContext } from "./worker.ts";

const BRIDGE_COMPARES_MS = 5 * MINUTE;
const TRAFFIC_TICK_MS = 5 * SECOND;

interface Flow {
  workload: Workload;
  shape: RequestShape;
  requestsPerMinute: number;
  owed: number;
}

/** A world in which faults can be injected, and in which every safety rule is checked. Its services must exist already. */
export class Harness implements FaultContext {
  readonly world: World;
  readonly audit: readonly AuditEntry[];
  readonly clock: VirtualClock;
  readonly rng: Rng;
  readonly conditions: Conditions;
  readonly distortions: Distortions;
  readonly checker: InvariantChecker;
  readonly commits: CommitLog;
  readonly liveness: LivenessChecker;
  readonly losses: Losses;
  readonly cluster: Cluster;
  readonly requests = noRequests();
  beforeWrite: FaultContext["beforeWrite"] = () => undefined;
  /** By service and path. */
  readonly flows = new Map<string, Flow>();
  /** Each undoes a fault that is still in force. */
  readonly repairs = new Set<() => void>();
  readonly #injected: ({ time: string } & InjectedEvent)[] = [];
  readonly #owners = new Map<Workload, Owner>();

  constructor(world: World, audit: readonly AuditEntry[], seed: number) {
    const { clock } = world.cloud;
    this.world = world;
    this.audit = audit;
    this.clock = clock;
    // The cloud and a replay's arrivals have the two seeds before this one.
    this.rng = new Rng(seed + 2);
    this.conditions = new Conditions(clock, this.rng);
    this.distortions = new Distortions(clock, this.conditions);
    this.checker = new InvariantChecker(world, audit);
    this.commits = new CommitLog(this.checker);
    this.cluster = new Cluster(world, this.commits);
    this.liveness = new LivenessChecker(this);
    this.losses = new Losses(this);
    const refusals = new Refusals(this);
    new RequestChecker(this, refusals, this.losses);
    const owners = new OwnersChecker(this);
    const databases = new DatabaseChecker(this);
    for (const workload of world.workloads.values()) this.ownerOf(workload);

    world.controlPlane.runtime = faultyRuntime(this);
    // A spill's `error` is that of a request, which is judged by what becomes of it.
    world.controlPlane.onWarning = (message, { error, cover }) => {
      if (error && !cover) this.checker.defects.met(`${message} ${error}`);
    };
    world.network.blocks = (_from, { host }) => this.#isInLostSpoke(host);
    this.#disturbNetwork();
    disturbEvents(this, (announced) => this.cluster.heard(announced));
    clock.every(BRIDGE_COMPARES_MS, 0, () => this.cluster.announce(this.cluster.unheard()));
    clock.every(TRAFFIC_TICK_MS, SECOND, () => this.#sendTraffic());
    clock.every(POLL_EVERY_MS, 0, () => {
      this.liveness.poll(this.cluster.unstored(this.checker.claims.values()));
      this.losses.poll();
      refusals.poll();
      owners.poll();
      databases.poll();
    });
  }

  ownerOf(workload: Workload): Owner {
    const owner = this.#owners.get(workload) ?? new Owner(workload, this.checker.history(workload));
    this.#owners.set(workload, owner);
    return owner;
  }

  workloadsAt({ spoke, service }: { spoke?: string; service?: string }): Workload[] {
    return [...this.#owners.keys()].filter(
      (each) =>
        (spoke ?? each.spoke) === each.spoke && (service ?? each.service.settings.name) === each.service.settings.name,
    );
  }

  inject(injected: InjectedEvent): void {
    this.#injected.push({ time: isoTime(this.clock.now()), ...injected });
    injectEvent(this, injected);
  }

  /** What was injected, apart from traffic. */
  disturbances(): ({ time: string } & InjectedEvent)[] {
    return this.#injected.filter(isDisturbance);
  }

  /** What was injected, what ebb decided and which rules were broken, in order of time. */
  timeline(): string[] {
    const lines = [
      ...this.#injected.map(({ time, ...injected }) => `${time} ${JSON.stringify(injected)}`),
      ...this.audit.map(({ time, claim, spoke, event, to, reason, message, actions = [] }) =>
        [time, claim, spoke, event, to, `${reason}:`, message, ...actions.map((action) => `[${action}]`)]
          .filter(Boolean)
          .join(" "),
      ),
      ...this.checker.violations.map(({ time, rule, message }) => `${time} RULE ${rule} BROKEN ${message}`),
    ];
    const timeOf = (line: string): number => Date.parse(line.slice(0, line.indexOf(" ")));
    return lines.sort((one, other) => timeOf(one) - timeOf(other));
  }

  /** Ends every fault. A write that is on its way may still land. */
  heal(): void {
    this.beforeWrite = () => undefined;
    this.conditions.endAll();
    for (const repair of this.repairs) repair();
    for (const [{ service }, owner] of this.#owners) if (service.crashing) owner.deploy(false, undefined);
  }

  /** With no other task in front, a sleeper's requests have nowhere to go until one has joined. */
  wakerTaskEnded(spoke: string): void {
    this.conditions.struck("wakerDied", spoke);
    for (const workload of this.workloadsAt({ spoke })) this.checker.wakerMayBeMissing(workload);
  }

  #disturbNetwork(): void {
    const { network, controlPlane } = this.world;
    const spokeOf = new Map([...controlPlane.spokes].map(([spoke, { region }]) => [region, spoke]));
    const strike = (what: "request died" | "request reset", { headers }: HttpRequest): true => {
      this.conditions.struck(what, headers[ID_HEADER]?.[0]);
      return true;
    };
    network.blocksLoadBalancers = (region) =>
      this.conditions.inForce("wakerBlocked", spokeOf.get(region)) !== undefined;
    network.resets = (region, request) =>
      this.conditions.strikes("resetConnections", spokeOf.get(region)) && strike("request reset", request);
    for (const [spoke, { region, waker }] of controlPlane.spokes) {
      region.alb.onNoAnswer = (request, { id, registered }) => {
        // A task that a fault kept from leaving its groups ends while it is still in them.
        const hampered =
          !waker.running.some(({ address }) => address === id) && this.conditions.struckUntil("waker", spoke) > 0;
        if (registered && (waker.killed.has(id) || hampered || network.blocksLoadBalancers(region)))
          strike("request died", request);
      };
    }
  }

  #sendTraffic(): void {
    for (const flow of this.flows.values()) {
      flow.owed += (flow.requestsPerMinute * TRAFFIC_TICK_MS) / MINUTE;
      if (flow.owed >= 1) sendRequests(flow.workload, Math.floor(flow.owed), this.requests, flow.shape);
      flow.owed %= 1;
    }
  }

  #isInLostSpoke(host: string): boolean {
    return [...this.#owners.keys()].some(
      ({ spoke, listener }) =>
        this.conditions.inForce("spokeDown", spoke) && listener.loadBalancer.dnsName.toLowerCase() === host,
    );
  }
}
