import { SECOND } from "../../shared/api/time.ts";
import { awsError } from "../cloud/api.ts";
import type { VirtualClock } from "../cloud/clock.ts";
import type { Range } from "../cloud/random.ts";
import type { CheckedRun } from "../safety/run-checker.ts";
import type { Struck } from "./conditions.ts";
import type { Distortions } from "./distortions.ts";
import type { Rng } from "./rng.ts";

const LATENCY_MS: Range = [2, 80];
// Timers are much of what a run costs, and this many are enough to shuffle the reads.
const SLOW_READ_SHARE = 0.2;
const SLOW_MS: Range = [200, 2.5 * SECOND];
const CALL_TIMEOUT_MS = 3 * SECOND;
const LATE_MS: Range = [5 * SECOND, 600 * SECOND];
// A try that timed out, after which the SDK's next one succeeded.
const OVERTAKEN_MS: Range = [SECOND, 40 * SECOND];
const STALL_MS: Range = [20 * SECOND, 300 * SECOND];
// Most writes take or release a lease, and the few that change AWS matter most.
const AWS_WRITE_WEIGHT = 4;

/** One call that a handler makes. */
export interface Operation {
  name: string;
  to: "aws" | "queue" | "table" | "wakerTable";
  /** For a call to AWS: `ecs`, `elb` and so on. */
  api?: string;
  writes: boolean;
  /** Undefined for a call within the hub. */
  spoke: string | undefined;
}

/** A write that times out, and lands at a moment that a script chooses. */
export interface Deferred {
  landsWhen: Promise<void>;
}

type Harm = "died" | "slowed" | "cutOff" | "timedOut" | "misled";

/** What can go wrong with one call, and the harm that it does. */
const HARM = {
  crashBefore: "died",
  crashAfter: "died",
  stallBefore: "died",
  stallAfter: "died",
  replyLost: "timedOut",
  landsLate: "timedOut",
  refused: "misled",
  landsTwice: "misled",
} satisfies Record<string, Harm>;

export type CallFault = keyof typeof HARM;

export interface FaultContext extends CheckedRun {
  clock: VirtualClock;
  rng: Rng;
  distortions: Distortions;
  /** Hears of each write before it is sent, and may choose a fault for it. */
  beforeWrite(operation: Operation, role: string): CallFault | Deferred | undefined;
  wakerTaskEnded(spoke: string): void;
}

/** Ends an invocation, as a crash or a timeout does. */
export class WorkerDied extends Error {
  override readonly name = "WorkerDied";
}

function never(): Promise<never> {
  return new Promise(() => {});
}

/** One execution environment, or one task of the waker. Its calls take time, which interleaves the workers, and may go wrong. */
export class Worker {
  readonly role: string;
  readonly inSpoke: boolean;
  /** It has crashed or timed out, and gets no more invocations. */
  retired = false;
  readonly #context: FaultContext;
  /** A fault has struck this invocation. */
  #harmed = false;
  #dead = false;
  #stalledUntil = 0;
  #abort: (error: Error) => void;

  /** `onCrash` is for one that runs without invocations. */
  constructor(role: string, context: FaultContext, onCrash: () => void = () => {}) {
    this.role = role;
    this.inSpoke = role === "waker" || role === "agent";
    this.#abort = onCrash;
    this.#context = context;
  }

  /** A stalled worker outlives its timeout, as a paused machine does, and goes on when it resumes. */
  invoke<Result>(code: () => Promise<Result>, timeoutMs: number): Promise<Result> {
    const { clock, conditions } = this.#context;
    return new Promise((resolve, reject) => {
      const abort = (error: Error): void => {
        this.retired = true;
        reject(error);
      };
      let running = true;
      this.#abort = abort;
      this.#harmed = false;
      clock.after(timeoutMs, () => {
        if (!running) return;
        if (this.#harmed && !this.inSpoke) conditions.struck("hub", undefined);
        this.#dead ||= clock.now() >= this.#stalledUntil;
        const Failure = this.#harmed ? WorkerDied : Error;
        clock.spawn(Promise.resolve(abort(new Failure("The function timed out."))));
      });
      const end = (): void => {
        running = false;
      };
      code().finally(end).then(resolve, reject);
    });
  }

  /** `land` takes effect in the cloud. It is told whether its sender has stopped waiting for it. */
  async call<Result>(
    operation: Operation,
    land: (late: boolean) => Promise<Result>,
    unanswered?: () => void,
  ): Promise<Result> {
    const { clock, rng, conditions } = this.#context;
    const slow = conditions.strikes("slowCalls", operation.spoke);
    if (slow || operation.writes || rng.chance(SLOW_READ_SHARE))
      await clock.sleep(rng.within(slow ? SLOW_MS : LATENCY_MS));
    if (clock.now() < this.#stalledUntil) {
      // The stall may have begun in a call that the last invocation left running.
      this.#harmed = true;
      await clock.sleep(this.#stalledUntil - clock.now());
    }
    if (this.#dead) return never();
    if (slow) this.struck(operation, "slowed");
    if (this.#isCutOff(operation)) {
      this.struck(operation, "cutOff");
      unanswered?.();
      return this.#timeOut();
    }
    const chosen = operation.writes ? this.#context.beforeWrite(operation, this.role) : undefined;
    const fault = chosen ?? this.#randomFault(operation);
    if (!fault) return land(false);
    unanswered?.();
    const outcome = this.#suffer(fault, land);
    this.struck(operation, typeof fault === "object" ? "timedOut" : HARM[fault]);
    return outcome;
  }

  /** Records only what this harm can delay, because the checkers excuse whatever is recorded. */
  struck({ to, api, spoke }: Operation, harm: Harm): void {
    const { clock, conditions } = this.#context;
    this.#harmed = true;
    const timesOut = harm === "cutOff" || harm === "timedOut";
    const until = Math.max(this.#stalledUntil, clock.now() + (timesOut ? CALL_TIMEOUT_MS : 0));
    const note = (what: Struck): void => conditions.struck(what, spoke, until);
    if (!this.inSpoke) {
      if (harm === "died" || spoke === undefined) conditions.struck("hub", undefined, until);
      else note(harm === "slowed" ? "pass" : `hub ${api ?? to}`);
      return;
    }
    // A waker must get by without its table.
    if (to !== "wakerTable" || harm !== "cutOff") note("waker");
    if (to === "wakerTable" && harm !== "slowed") note("wakerStore");
  }

  #isCutOff({ to, spoke }: Operation): boolean {
    const { conditions } = this.#context;
    if (!this.inSpoke && conditions.inForce("hubDown")) return true;
    if (spoke === undefined) return to === "table" && conditions.strikes("tableDown");
    return (
      conditions.strikes("spokeDown", spoke) ||
      (!this.inSpoke && conditions.strikes("spokeCutOff", spoke)) ||
      (to === "wakerTable" && conditions.strikes("wakerTableDown", spoke))
    );
  }

  #randomFault({ to, writes, spoke }: Operation): CallFault | undefined {
    const { conditions, rng } = this.#context;
    if (conditions.strikes("throttling", spoke)) return "refused";
    if (!writes) return undefined;
    const weight = to === "aws" ? AWS_WRITE_WEIGHT : 1;
    if (conditions.strikes("crashes", spoke, weight)) return rng.pick(["crashBefore", "crashAfter"]);
    if (conditions.strikes("lostReplies", spoke, weight)) return "replyLost";
    if (conditions.strikes("lateWrites", spoke, weight)) return rng.pick(["landsLate", "landsLate", "landsTwice"]);
    return conditions.strikes("stalls", spoke, weight) ? rng.pick(["stallBefore", "stallAfter"]) : undefined;
  }

  async #suffer<Result>(fault: CallFault | Deferred, land: (late: boolean) => Promise<Result>): Promise<Result> {
    const { clock, conditions } = this.#context;
    const unheard = (late: boolean): Promise<unknown> => land(late).catch(() => undefined);
    const landLater = (range: Range): void =>
      clock.spawn(clock.sleep(conditions.delay(range)).then(() => unheard(true)));
    if (typeof fault === "object") {
      clock.spawn(fault.landsWhen.then(() => unheard(true)));
      return this.#timeOut();
    }
    switch (fault) {
      case "refused":
        throw awsError("ThrottlingException", "Rate exceeded");
      case "crashBefore":
        return this.#crash();
      case "crashAfter":
        await unheard(false);
        return this.#crash();
      case "replyLost":
        await unheard(false);
        return this.#timeOut();
      case "landsLate":
        landLater(LATE_MS);
        return this.#timeOut();
      case "landsTwice":
        landLater(OVERTAKEN_MS);
        return land(false);
      case "stallBefore":
        await this.#stall();
        return land(true);
      case "stallAfter": {
        const [result] = await Promise.allSettled([land(false), this.#stall()]);
        if (result.status === "rejected") throw result.reason;
        return result.value;
      }
    }
  }

  #stall(): Promise<void> {
    const { clock, conditions } = this.#context;
    this.#stalledUntil = clock.now() + conditions.delay(STALL_MS);
    return clock.sleep(this.#stalledUntil - clock.now());
  }

  #crash(): Promise<never> {
    this.#dead = true;
    this.#abort(new WorkerDied("The function crashed."));
    return never();
  }

  async #timeOut(): Promise<never> {
    await this.#context.clock.sleep(CALL_TIMEOUT_MS);
    throw awsError("TimeoutError", "The request timed out.");
  }
}
