import { MINUTE, SECOND } from "../../shared/api/time.ts";
import type { HttpResponse } from "../cloud/http.ts";
import { SCHEDULER_MS } from "../cloud/service.ts";
import { ANSWER_TIME_HEADER } from "../cloud/task.ts";
import { DATABASE_DOWN_HEADER } from "../databases.ts";
import type { Struck } from "../faults/conditions.ts";
import { CALLEE_DOWN_HEADER } from "../service-connect.ts";
import type { Workload } from "../workload.ts";
import { awaitedDatabaseUntil, isStoppedByEbb } from "./databases.ts";
import { type Exchange, ID_HEADER, idleTimeoutMs, isSafeToRepeat } from "./exchange.ts";
import { isServing, isWakerInFront, joinedTargets, slowestRules, wakerGroups, wakerRules } from "./facts.ts";
import { type CheckedRun, RunChecker } from "./run-checker.ts";

// What docs/concepts.md promises of a spoke on its own: any request wakes it within this time.
const SELF_WAKE_MS = 35 * SECOND;

// docs/concepts.md: how long requests are held for a service that does not start.
const DEPENDENCY_WAIT_MS = 5 * MINUTE;

/** Judges each request that was not served. One is lost to a fault only if that explains the very way it was lost. */
export class Losses extends RunChecker {
  toFaults = 0;
  byEbb = 0;

  constructor(run: CheckedRun) {
    super(run);
    for (const workload of run.world.workloads.values()) if (!isServing(workload)) run.checker.exposed(workload);
  }

  /** A service that somebody else exposed stays their outage until it serves again or has the waker in front. */
  poll(): void {
    const { clock, assumptions } = this.run.world.cloud;
    for (const workload of this.run.world.workloads.values()) {
      const history = this.run.checker.history(workload);
      // Their change takes this long to reach the tasks and every node of the load balancer.
      if (
        history.exposedAt === undefined ||
        clock.now() <= history.exposedAt + SCHEDULER_MS + assumptions.ruleSpreadMs[1]
      )
        continue;
      // A load balancer takes a while to find that a task which has died is unhealthy.
      const fronted =
        history.attached.size > 0 &&
        this.#hasLiveWaker(workload) &&
        isWakerInFront(workload) &&
        isWakerInFront(workload, slowestRules(workload));
      // A rule that was added for an emptied service may lead to a waker that has not started yet.
      const misled =
        wakerRules(workload, [...workload.listener.rules, ...slowestRules(workload)]).length > 0 &&
        !this.#hasLiveWaker(workload);
      if (fronted || (isServing(workload) && !misled)) history.exposedAt = undefined;
    }
  }

  #hasLiveWaker(workload: Workload): boolean {
    const running = this.run.world.controlPlane.spokes.get(workload.spoke)?.waker.running ?? [];
    const targets = [workload.group, ...wakerGroups(workload)].flatMap(joinedTargets);
    return targets.some(({ id, state }) => state === "healthy" && running.some(({ address }) => address === id));
  }

  lost(exchange: Exchange, { status, headers }: HttpResponse): void {
    const excused =
      this.#isExplained(exchange, status) ||
      this.#calleeMayBeDown(exchange, headers) ||
      this.#databaseMayBeDown(exchange, headers);
    this[excused ? "toFaults" : "byEbb"] += exchange.copies;
    const what = `lost a ${exchange.request.method} with a ${status} that no fault explains`;
    this.about(exchange.workload)(excused, 2, what);
  }

  #isExplained({ workload, request, cutByOthers }: Exchange, status: number): boolean {
    const struck = (what: Struck): boolean =>
      this.run.conditions.struckUntil(what, request.headers[ID_HEADER]?.[0]) > 0;
    // A load balancer's own 503 says that it had no target. A cover's is passed on only if the request may not be repeated.
    const asked = isSafeToRepeat(request) ? [workload] : this.run.checker.path(workload);
    const histories = asked.map((each) => this.run.checker.history(each));
    if (status === 503) return histories.some(({ exposedAt, switchedOff }) => exposedAt !== undefined || switchedOff);
    if (struck("request died") || cutByOthers) return true;
    const tooSlow = Number(request.headers[ANSWER_TIME_HEADER]?.[0]) > idleTimeoutMs(workload);
    if (status === 504) return tooSlow;
    return !isSafeToRepeat(request) && struck("request reset");
  }

  /** Only the waker can keep a request from a task that is up before its callee. */
  #calleeMayBeDown({ workload, sentAt }: Exchange, headers: HttpResponse["headers"]): boolean {
    const [name] = headers[CALLEE_DOWN_HEADER] ?? [];
    const callee = this.run.world.workloads.get(`${workload.spoke}/${workload.service.settings.cluster}/${name}`);
    if (!callee) return false;
    const { exposedAt, changedAt } = this.run.checker.history(callee);
    const hampered = this.run.liveness.hubWorksFrom(callee, "waker") >= sentAt - 2 * MINUTE;
    const startedByOthers = this.run.checker.history(workload).changedAt.count >= sentAt - 2 * MINUTE;
    const direct = [...workload.service.tasks].some(({ startedAt = Infinity }) => startedAt <= sentAt);
    const { desiredCount, countChangedAt } = callee.service;
    const waitedInVain = desiredCount > 0 && this.now >= countChangedAt + DEPENDENCY_WAIT_MS - MINUTE;
    return (
      direct || waitedInVain || hampered || startedByOthers || exposedAt !== undefined || changedAt.tasks >= sentAt
    );
  }

  /** ebb starts no task before its database, unless a fault has kept it from knowing. Other people may. */
  #databaseMayBeDown({ workload }: Exchange, headers: HttpResponse["headers"]): boolean {
    const { checker, commits, conditions, liveness } = this.run;
    return checker.path(workload).some((each) => {
      const database = each.region.databases.get(headers[DATABASE_DOWN_HEADER]?.[0] ?? "");
      if (!database) return false;
      const { changedAt } = checker.history(each);
      const unread = conditions.struckUntil(["hub rds", "hub ssm"], each.spoke);
      const hampered = Math.max(liveness.hubWorksFrom(each, "waker"), unread, commits.emptiedAt);
      return (
        !isStoppedByEbb(database) ||
        Math.max(changedAt.count, changedAt.scaling, hampered) >= database.stoppedAt - 2 * MINUTE
      );
    });
  }

  refused({ workload, sentAt }: Exchange): void {
    const { conditions, checker, liveness, world } = this.run;
    const { stopped, covers, probePaths } = checker.history(workload);
    const hamperedUntil = (): number => conditions.struckUntil(["waker", "wakerDied"], workload.spoke);
    if (!stopped || stopped.at >= sentAt || hamperedUntil() >= sentAt - SELF_WAKE_MS) return;
    // docs/concepts.md: with its report lost, a lone request counts as one of the monitors'.
    const hidden = probePaths.size > 0 && conditions.endOf("lostEvents", workload.spoke) >= sentAt;
    // One refusal need not wake a spoke whose cover takes the retry. A cover that fails is watched apart.
    if (covers.length === 0 && !hidden) liveness.refusedAt.set(workload, sentAt);
    if (stopped.late) return;
    const awaitsDatabase = (): boolean => awaitedDatabaseUntil(this.run, workload) >= sentAt - MINUTE;
    world.cloud.clock.after(sentAt + SELF_WAKE_MS - this.now, () => {
      const woken = checker.history(workload).stopped !== stopped || awaitsDatabase();
      this.about(workload)(woken || hamperedUntil() >= sentAt, 9, "turned a request away and did not wake itself");
    });
  }
}
