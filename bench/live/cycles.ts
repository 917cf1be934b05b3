// Sleeps and wakes under load on real sockets. The clock moves only when every request waits for it, so a slow machine
// changes nothing.

import { once } from "node:events";
import { Agent, createServer, type IncomingMessage, request } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import type { CapacityClaim } from "../../shared/api/claim.ts";
import { HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { claimSchema } from "../../shared/claim/schema.ts";
import { SHORT_SLEEP_MS } from "../../shared/cycle/rules/limits.ts";
import { Random } from "../../sim/cloud/random.ts";
import { LiveWorld } from "../../sim/live/live-world.ts";
import { LOOPBACK } from "../../sim/live/port.ts";
import { START } from "../fleet/build.ts";

const [SLEEPER, COVER] = ["eu-west-1", "us-east-1"];
const ID_HEADER = "x-request-id";
const LONGEST_ANSWER_MS = 4 * SECOND;
// While requests are held for one service and spilled for the other.
const FAULT_WITHIN_MS = 20 * SECOND;
const ASLEEP_FOR_MS = 2 * MINUTE;

export type Fault = "none" | "stopped" | "killed";
type Fate = "served" | "refused" | "openOnKilledTask" | "sentToKilledTask" | "lostOtherwise";

export interface Tally extends Record<Fate, number> {
  cycles: number;
  held: number;
  spilled: number;
  executedTwice: number;
  /** From a kill until the last request that the load balancer sent to that task. */
  longestDeadMs: number;
}

function claimOn(service: string, spec: object): CapacityClaim {
  const spoke = { cluster: "apps", service };
  const spokes =
    "spill" in spec
      ? [
          { ...spoke, name: SLEEPER, spillTo: [COVER] },
          { ...spoke, name: COVER },
        ]
      : [{ ...spoke, name: SLEEPER }];
  return claimSchema.parse({
    ...{ apiVersion: "ebb.dev/v1alpha1", kind: "CapacityClaim", metadata: { name: service, namespace: "shop" } },
    spec: { mode: "Enforce", spokes, sleep: { after: "1m" }, ...spec },
  });
}

/** Steady load never lets a service sleep unless it spills. So a second one, that holds, gets its load in each sleep. */
function claims(mode: string): CapacityClaim[] {
  return [claimOn("spills", { mode, spill: { belowRequestsPerMinute: 500 } }), claimOn("holds", {})];
}

function noTally(): Tally {
  const fates = { served: 0, refused: 0, openOnKilledTask: 0, sentToKilledTask: 0, lostOtherwise: 0 };
  return { cycles: 0, ...fates, held: 0, spilled: 0, executedTwice: 0, longestDeadMs: 0 };
}

interface Sent {
  tally: Tally;
  executed?: boolean;
  atApplication?: boolean;
  wasHeld?: boolean;
  excuse?: Fate;
}

class Cycles {
  readonly tallies = { none: noTally(), stopped: noTally(), killed: noTally() };
  readonly #phases = new Map<string, string | undefined>();
  readonly #sent: Sent[] = [];
  readonly #open = new Set<number>();
  readonly #killedAt = new Map<string, number>();
  readonly #random = new Random(1);
  readonly #agent = new Agent({ keepAlive: true });
  readonly #stepMs: number;
  #live!: LiveWorld;
  #urls: Record<string, string> = {};
  #tally = this.tallies.none;
  #sleepStartedAt = START;

  constructor(stepMs: number) {
    this.#stepMs = stepMs;
  }

  async run(faults: readonly Fault[]): Promise<void> {
    const app = createServer((incoming, response) => void this.#execute(incoming).then((body) => response.end(body)));
    await once(app.listen(0, LOOPBACK), "listening");
    try {
      await this.#start((app.address() as AddressInfo).port);
      for (const fault of faults) await this.#cycle(fault);
      await this.#loadUntil(() => this.#open.size === 0, []);
    } finally {
      this.#agent.destroy();
      app.close();
      await this.#live?.network.close();
    }
  }

  async #start(port: number): Promise<void> {
    const { live, endpoints } = await LiveWorld.start({
      ...{ claims: claims("Enforce"), now: START, seed: 1, speed: 1, startAsleep: false },
      services: { capacity: "fargate", idleTimeout: "2m" },
      app: { host: LOOPBACK, port, tls: false },
      onAudit: ({ event, claim, spoke, from, to, time }) => {
        if (event !== "PhaseChanged" || spoke !== SLEEPER) return;
        this.#phases.set(claim, to);
        if (from === "Awake") this.#sleepStartedAt = Date.parse(time);
      },
    });
    this.#live = live;
    this.#urls = Object.fromEntries(
      endpoints.flatMap(({ claim, spoke, url }) => (spoke === SLEEPER && url ? [[claim, url]] : [])),
    );
    for (const { alb, place } of live.world.cloud.regions.values()) {
      alb.onNoAnswer = ({ headers }, target) => {
        const [sent, killedAt] = [this.#sent[Number(headers[ID_HEADER]?.[0])], this.#killedAt.get(target.id)];
        if (!sent || sent.excuse || killedAt === undefined) return;
        sent.excuse = "sentToKilledTask";
        sent.tally.longestDeadMs = Math.max(sent.tally.longestDeadMs, place.clock.now() - killedAt);
      };
    }
  }

  async #cycle(fault: Fault): Promise<void> {
    const { clock } = this.#live.world.cloud;
    const all = Object.keys(this.#urls);
    const allAre = (phase: string) => (): boolean => all.every((claim) => this.#phases.get(claim) === phase);
    await this.#loadUntil(allAre("Asleep"), ["shop/spills"]);
    // ebb keeps a service awake whose sleeps are all cut short.
    await this.#loadUntil(() => clock.now() >= this.#sleepStartedAt + SHORT_SLEEP_MS, ["shop/spills"]);
    this.#tally = this.tallies[fault];
    this.#tally.cycles++;
    const asleepAt = clock.now();
    const faultAt = asleepAt + (FAULT_WITHIN_MS * (1 + this.#random.next())) / 2;
    await this.#loadUntil(() => clock.now() >= faultAt, all);
    if (fault !== "none") this.#endWakerTask(fault);
    await this.#loadUntil(() => clock.now() >= asleepAt + ASLEEP_FOR_MS, all);
    await this.#live.setClaims(claims("Paused"));
    await this.#loadUntil(allAre("Awake"), all);
    await this.#live.setClaims(claims("Enforce"));
  }

  #endWakerTask(fault: Fault): void {
    const { world, network } = this.#live;
    const open = [...network.inWaker];
    const running = world.controlPlane.spokes.get(SLEEPER)?.waker.running ?? [];
    const task = running.find(({ address }) => open.some((each) => each.address === address));
    if (!task) throw new Error("No task of the waker has a request open.");
    if (fault === "stopped") return void task.stop();
    for (const { address, exchange } of open) {
      const sent = this.#sent[Number(exchange.head?.header(ID_HEADER))];
      if (sent && address === task.address) sent.excuse = "openOnKilledTask";
    }
    this.#killedAt.set(task.address, world.cloud.clock.now());
    task.kill();
  }

  async #loadUntil(done: () => boolean, loaded: readonly string[]): Promise<void> {
    for (let passedMs = 0; !done(); passedMs += this.#stepMs) {
      if (passedMs > 6 * HOUR) throw new Error(`The services are stuck in ${[...this.#phases.values()]}.`);
      await this.#live.world.runFor(this.#stepMs);
      for (const claim of loaded) void this.#send(this.#urls[claim] ?? "");
      while (!this.#allWaitForTheClock()) await setImmediate();
    }
  }

  #allWaitForTheClock(): boolean {
    const held = new Set<number>();
    for (const each of this.#live.network.inWaker)
      if (each.held) held.add(Number(each.exchange.head?.header(ID_HEADER)));
    if (![...this.#open].every((id) => held.has(id) || this.#sent[id]?.atApplication)) return false;
    for (const id of held) Object.assign(this.#sent[id] ?? {}, { wasHeld: true });
    return true;
  }

  /** Every request is a POST, which nothing may send twice. */
  async #send(url: string): Promise<void> {
    const sent: Sent = { tally: this.#tally };
    const id = this.#sent.push(sent) - 1;
    this.#open.add(id);
    const answer = async (): Promise<Fate | undefined> => {
      const outgoing = request(url, { method: "POST", agent: this.#agent, headers: { [ID_HEADER]: id } }).end(
        String(id),
      );
      const [incoming] = (await once(outgoing, "response")) as [IncomingMessage];
      if ((await text(incoming)) === String(id) && incoming.statusCode === 200) return "served";
      return incoming.headers["retry-after"] && !sent.executed ? "refused" : undefined;
    };
    sent.tally[(await answer().catch(() => undefined)) ?? sent.excuse ?? "lostOtherwise"]++;
    if (sent.wasHeld) sent.tally.held++;
    this.#open.delete(id);
  }

  async #execute(incoming: IncomingMessage): Promise<string> {
    const body = await text(incoming).catch(() => undefined);
    const sent = this.#sent[Number(body)];
    if (!sent) return "";
    if (sent.executed) sent.tally.executedTwice++;
    if (incoming.headers["x-ebb-spilled-from"]) sent.tally.spilled++;
    sent.executed = true;
    sent.atApplication = true;
    await this.#live.world.cloud.clock.sleep(new Random(Number(body)).next() * LONGEST_ANSWER_MS);
    sent.atApplication = false;
    return body ?? "";
  }
}

/** Runs a cycle for each of `faults`, which says what becomes of one of the waker's two tasks in it. */
export async function runCycles(faults: readonly Fault[], requestEveryMs: number): Promise<Record<Fault, Tally>> {
  const cycles = new Cycles(requestEveryMs);
  await cycles.run(faults);
  return cycles.tallies;
}
