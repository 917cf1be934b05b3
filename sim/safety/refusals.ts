import { formatDuration } from "../../shared/api/duration.ts";
import { WAKER_STOP_TIMEOUT_MS } from "../../shared/api/limits.ts";
import { MINUTE, SECOND } from "../../shared/api/time.ts";
import type { Target } from "../cloud/elb.ts";
import { isRouted } from "../routing.ts";
import type { Workload } from "../workload.ts";
import { type Exchange, idleTimeoutMs, isSafeToRepeat } from "./exchange.ts";
import { isDiverted, slowestRules, wakerRules } from "./facts.ts";
import { RunChecker } from "./run-checker.ts";

// These are limits that docs/concepts.md states.
const HOLD_MARGIN_MS = 5 * SECOND;
const UNREPEATABLE_HELD_SHARE = 0.5;
// A waker learns of a healthy task or a new route within this time.
const NOTICED_MS = 10 * SECOND;

/** Rule 10: a request is told to retry only if nothing could serve it, and its hold has run out or a limit is reached. */
export class Refusals extends RunChecker {
  readonly #healthySince = new WeakMap<Target, number>();

  poll(): void {
    for (const { service } of this.run.world.workloads.values())
      for (const { target } of service.tasks)
        if (target.state === "healthy" && !this.#healthySince.has(target)) this.#healthySince.set(target, this.now);
  }

  /** `recent` are all the requests of the last minutes, this one included. */
  judge(exchange: Exchange, recent: Exchange[]): void {
    const { workload, request, answers, sentAt } = exchange;
    const must = this.about(workload);
    must(answers.length === 0 || isSafeToRepeat(request), 10, `a ${request.method} was carried out and told to retry`);

    const path = this.run.checker.path(workload);
    if (path.some((each) => this.#metLimit(each, sentAt, recent))) return;
    const idleMs = idleTimeoutMs(workload);
    const heldShare = isSafeToRepeat(request) && request.body.length === 0 ? 1 : UNREPEATABLE_HELD_SHARE;
    const holdMs = Math.min(this.run.checker.history(workload).holdMs, idleMs - HOLD_MARGIN_MS, idleMs * heldShare);
    const waitedMs = this.now - sentAt;
    const early = `turned a request away after ${formatDuration(waitedMs)} of a hold of ${formatDuration(holdMs)}`;
    must(waitedMs >= holdMs, 10, early);

    if (answers.length > 0) return;
    const hadTask = this.#hadTask(workload, sentAt + holdMs) && !this.#awaitedOthers(workload, sentAt + holdMs);
    must(!hadTask, 10, "turned a request away that a healthy task could have had");
    must(!this.#hadCover(workload, sentAt), 10, "turned a request away that its cover could have had");
  }

  #isHealthySince({ group, service, shape }: Workload, since: number): boolean {
    const old = (target: Target): boolean => (this.#healthySince.get(target) ?? this.now) <= since;
    const targets = isRouted(shape) ? [...group.targets] : [...service.tasks].map(({ target }) => target);
    return targets.some((target) => target.state === "healthy" && !target.registered && old(target));
  }

  #hadTask(workload: Workload, at: number): boolean {
    const since = at - NOTICED_MS;
    return this.run.conditions.struckUntil("waker", workload.spoke) < since && this.#isHealthySince(workload, since);
  }

  /** docs/concepts.md: a request waits until the services that this one needs serve too, and the hub has told the waker. */
  #awaitedOthers(workload: Workload, at: number): boolean {
    const { checker, world, liveness } = this.run;
    const { dependsOn = [], environment } = checker.claimOf(workload)?.spec ?? {};
    if (dependsOn.length + workload.calls.length === 0 && environment === undefined) return false;
    const since = at - 2 * NOTICED_MS;
    const others = [...world.workloads.values()].filter(
      (other) => other !== workload && other.spoke === workload.spoke,
    );
    return (
      liveness.hubWorksFrom(workload, "waker") >= since - MINUTE ||
      others.some((other) => !this.#isHealthySince(other, since))
    );
  }

  #hadCover(workload: Workload, at: number): boolean {
    const since = at - NOTICED_MS;
    const { covers, coversAt } = this.run.checker.history(workload);
    const cover = this.run.checker.path(workload).find(({ spoke }) => spoke === covers[0]);
    if (!cover || coversAt > since || this.run.conditions.endOf("spokeDown", cover.spoke) >= at) return false;
    const diverted = isDiverted(cover) || wakerRules(cover, slowestRules(cover)).length > 0;
    return (
      !diverted &&
      this.run.conditions.struckUntil(["waker", "wakerStore"], workload.spoke) < since &&
      this.#isHealthySince(cover, at)
    );
  }

  /** The caps on requests that wait at once. Each of the waker's tasks has its share, and any one may get them all. */
  #metLimit(at: Workload, since: number, recent: Exchange[]): boolean {
    const { spoke } = at;
    // A task that is stopping cannot hold them for longer.
    if (this.run.conditions.struckUntil("wakerDied", spoke) >= since - WAKER_STOP_TIMEOUT_MS) return true;
    const present = recent
      .filter(({ endedAt = this.now }) => endedAt >= since)
      .flatMap(({ workload }) => this.run.checker.path(workload).filter((each) => each.spoke === spoke));
    const { holdsPerService, holdsPerSpoke, tasks } = this.run.world.spoke(spoke).waker;
    return (
      present.filter((each) => each === at).length > Math.ceil(holdsPerService / tasks) ||
      present.length > Math.ceil(holdsPerSpoke / tasks)
    );
  }
}
