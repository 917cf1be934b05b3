import { isDeepStrictEqual } from "node:util";
import { MINUTE } from "../../shared/api/time.ts";
import type { Outcome } from "../client.ts";
import { type HttpRequest, type HttpResponse, splitTarget } from "../cloud/http.ts";
import { SCHEDULER_MS } from "../cloud/service.ts";
import { ANSWER_TIME_HEADER, type Task } from "../cloud/task.ts";
import type { Workload } from "../workload.ts";
import { type Exchange, ID_HEADER, isSafeToRepeat } from "./exchange.ts";
import { zoneOf } from "./facts.ts";
import type { Losses } from "./losses.ts";
import type { Refusals } from "./refusals.ts";
import { type CheckedRun, RunChecker } from "./run-checker.ts";
import { wakesNothing } from "./traffic.ts";

// A stalled waker may still send a request long after its client has had an answer.
const REMEMBERED_MS = 10 * MINUTE;

/** Proxies add headers of their own. */
function carries(received: HttpRequest | HttpResponse, sent: HttpRequest | HttpResponse): boolean {
  const intact = ([name, values]: [string, unknown]): boolean => isDeepStrictEqual(received.headers[name], values);
  return received.body.equals(sent.body) && Object.entries(sent.headers).every(intact);
}

/** Checks rules 10 and 11 from what clients and tasks see. It knows nothing of what stands between them. */
export class RequestChecker extends RunChecker {
  readonly #refusals: Refusals;
  readonly #losses: Losses;
  /** By id, oldest first. One that is answered at once is not kept. */
  readonly #exchanges = new Map<string, Exchange>();
  #sent = 0;

  constructor(run: CheckedRun, refusals: Refusals, losses: Losses) {
    super(run);
    this.#refusals = refusals;
    this.#losses = losses;
    for (const workload of run.world.workloads.values()) {
      workload.onSend = (request, copies) => this.#follow({ workload, request, copies, sentAt: this.now, answers: [] });
      workload.service.onRequest = (task, request, response) => this.#arrived(workload, task, request, response);
    }
  }

  #follow(exchange: Exchange): (outcome: Outcome, response: HttpResponse) => void {
    for (const [id, { sentAt }] of this.#exchanges) {
      if (this.now < sentAt + REMEMBERED_MS) break;
      this.#exchanges.delete(id);
    }
    const id = String(++this.#sent);
    exchange.request.headers[ID_HEADER] = [id];
    this.#exchanges.set(id, exchange);
    return (outcome, response) => {
      exchange.endedAt = this.now;
      if (outcome === "lost") this.#losses.lost(exchange, response);
      else if (outcome === "refused") this.#refused(exchange);
      else this.#answered(exchange, response);
      if (outcome === "direct" && exchange.sentAt === this.now) this.#exchanges.delete(id);
    };
  }

  #refused(exchange: Exchange): void {
    const { specs } = this.run.checker.history(exchange.workload);
    const harmless = exchange.answers.length === 0 || isSafeToRepeat(exchange.request);
    if (harmless && specs.some((spec) => wakesNothing(exchange.request, spec))) return;
    this.#refusals.judge(exchange, [...this.#exchanges.values()]);
    this.#losses.refused(exchange);
  }

  #arrived(at: Workload, task: Task, request: HttpRequest, response: HttpResponse): void {
    const exchange = this.#exchanges.get(request.headers[ID_HEADER]?.[0] ?? "");
    if (!exchange) return;
    const { workload, request: sent, answers } = exchange;
    const must = this.about(workload);
    const faithful = request.method === sent.method && request.target === sent.target && carries(request, sent);
    must(faithful, 10, `a ${sent.method} did not arrive as it was sent`);
    must(answers.length === 0 || isSafeToRepeat(sent), 10, `a ${sent.method} reached the application twice`);
    const abroad = zoneOf(this.run.world, at.spoke) !== zoneOf(this.run.world, workload.spoke);
    must(!abroad, 10, `a request left its residency zone for ${at.spoke}`);
    answers.push(response);

    const arrivedAt = this.now;
    const takesMs = Number(request.headers[ANSWER_TIME_HEADER]?.[0]);
    if (takesMs)
      this.run.world.cloud.clock.after(
        takesMs,
        () => task.lastStatus === "STOPPED" && this.#cut(exchange, at, arrivedAt),
      );
  }

  #cut(exchange: Exchange, at: Workload, arrivedAt: number): void {
    const { deregistrationDelayMs, taskStopMs } = this.run.world.cloud.assumptions;
    const { lastStoppedAt, changedAt } = this.run.checker.history(at);
    const stopping = arrivedAt <= lastStoppedAt + SCHEDULER_MS + deregistrationDelayMs + taskStopMs[1];
    exchange.cutByOthers = !stopping || changedAt.tasks >= arrivedAt;
    this.about(at)(exchange.cutByOthers, 11, "a sleep ended a request that was under way");
  }

  #answered({ workload, request, answers }: Exchange, response: HttpResponse): void {
    const faithful = answers.some((answer) => answer.status === response.status && carries(response, answer));
    const monitored =
      answers.length === 0 && this.run.checker.history(workload).probePaths.has(splitTarget(request.target)[0]);
    const must = this.about(workload);
    must(faithful || monitored, 10, `a ${request.method} got an answer that the application did not give`);
  }
}
