import { type ClaimOrSet, isSet } from "../../shared/api/claim-set.ts";
import { formatDuration, milliseconds } from "../../shared/api/duration.ts";
import { serviceKey } from "../../shared/api/state.ts";
import { DAY } from "../../shared/api/time.ts";
import type { FieldProblem } from "../../shared/input/schema-messages.ts";
import { edited, editOf } from "../faults/cluster.ts";
import type { Doing, InjectedEvent } from "../faults/injected-event.ts";
import { isRouted } from "../routing.ts";
import { isAt, type Setup, type StartingService, type Where } from "./cloud.ts";
import type { Step } from "./steps.ts";

const LONGEST_MS = 14 * DAY;

type Kinds = readonly InjectedEvent["do"][];
const OF_HOSTS: Kinds = ["noCapacity", "stuckProtection", "disconnectAgents", "loseHost"];
const OF_SERVICES: Kinds = [...OF_HOSTS, "crashLoop"];
const OF_REQUESTS: Kinds = ["sendRequests", "setTraffic", "openConnection"];
const OF_THE_HUB: Kinds = ["hubDown", "tableDown", "skewedClocks", "lostTimers"];
const ALL_OR_NOTHING: Kinds = [...OF_SERVICES, "hubDown", "skewedClocks"];

function problemIf(holds: unknown, path: PropertyKey[], message: string): FieldProblem[] {
  return holds ? [{ path, message }] : [];
}

function choices(names: string[]): string {
  return `Choose from ${[...new Set(names)].join(", ")}.`;
}

function unmatched(where: Where, services: readonly StartingService[], path: PropertyKey[]): FieldProblem[] {
  const inSpoke = services.filter((each) => isAt({ spoke: where.spoke }, each));
  if (inSpoke.length === 0) {
    const message = `no claim names the spoke "${where.spoke}". ${choices(services.map(({ spoke }) => spoke))}`;
    return [{ path: [...path, "spoke"], message }];
  }
  return problemIf(
    !inSpoke.some((each) => isAt(where, each)),
    [...path, "service"],
    `no claim names the service "${where.service}" there. ${choices(inSpoke.map(({ service }) => service))}`,
  );
}

export function setupProblems(setups: readonly Setup[], services: readonly StartingService[]): FieldProblem[] {
  const pathTo = (index: number): PropertyKey[] => ["cloud", "services", index];
  const contradictions = services.flatMap((each) => {
    const { capacity, pool, minTasks, maxTasks, tasks = minTasks } = each.setup;
    const path = pathTo(setups.findLastIndex((setup) => isAt(setup, each)));
    const name = `${each.service} in ${each.spoke}`;
    const stranger = each.setup.calls?.find((service) => !services.some((other) => isAt({ ...each, service }, other)));
    return [
      ...problemIf(stranger, path, `${name} calls "${stranger}", which no claim names there. Give it a claim.`),
      ...problemIf(
        pool && capacity !== "ec2",
        path,
        `${name} is on Fargate, which has no pool. Remove one of the two.`,
      ),
      ...problemIf(
        tasks < minTasks || tasks > maxTasks,
        path,
        `${name} starts with ${tasks} tasks, outside minTasks ${minTasks} to maxTasks ${maxTasks}. Change one of the three.`,
      ),
    ];
  });
  return [...setups.flatMap((setup, index) => unmatched(setup, services, pathTo(index))), ...contradictions];
}

/** A fault that would affect nothing, or more than it says, would let a scenario pass for the wrong reason. */
function wrongTargets(injected: InjectedEvent & Where, services: readonly StartingService[]): FieldProblem[] {
  const { do: kind, spoke, service } = injected;
  const isFault = "for" in injected && kind !== "runTask" && kind !== "predictScaling";
  const onHosts = services.some((each) => isAt(injected, each) && each.setup.capacity === "ec2");
  const meant = services.filter((each) => isAt(injected, each)).map(({ setup }) => setup);
  return [
    ...problemIf(
      kind === "sendMessages" && !meant.some(({ queue }) => queue),
      ["do"],
      "sendMessages needs a queue. Give the service one under cloud.services.",
    ),
    ...problemIf(
      OF_REQUESTS.includes(kind) && !meant.some(isRouted),
      ["do"],
      `${kind} needs a load balancer. Choose a service that has one.`,
    ),
    ...problemIf(
      kind === "scheduleScaling" && (injected.minimum ?? injected.maximum) === undefined,
      ["do"],
      "scheduleScaling sets nothing. Give a minimum, a maximum or both.",
    ),
    ...problemIf(
      kind === "scheduleScaling" && (injected.minimum ?? 0) > (injected.maximum ?? Number.POSITIVE_INFINITY),
      ["minimum"],
      "is above the maximum. Lower it.",
    ),
    ...problemIf(spoke && OF_THE_HUB.includes(kind), ["spoke"], `${kind} affects the whole hub. Remove the spoke.`),
    ...problemIf(
      service && isFault && !OF_SERVICES.includes(kind),
      ["service"],
      `${kind} cannot affect one service alone. Remove the service.`,
    ),
    ...problemIf("share" in injected && ALL_OR_NOTHING.includes(kind), ["share"], `${kind} has no share. Remove it.`),
    ...problemIf(OF_HOSTS.includes(kind) && !onHosts, ["do"], `${kind} needs hosts. Give the service capacity: ec2.`),
  ];
}

/** Follows the claims through the steps, since an edit must suit the claim as it is by then. */
class Claims {
  readonly #all: { claim: ClaimOrSet; deleted: boolean }[];
  readonly #services: Set<string>;

  constructor(claims: readonly ClaimOrSet[], services: readonly StartingService[]) {
    this.#all = claims.map((claim) => ({ claim, deleted: false }));
    this.#services = new Set(services.map((each) => serviceKey({ ...each, name: each.spoke })));
  }

  follow(injected: InjectedEvent): FieldProblem[] {
    const name = "claim" in injected ? injected.claim : undefined;
    const named = this.#all.filter(({ claim }) => (name ?? claim.metadata.name) === claim.metadata.name);
    const names = this.#all.map(({ claim }) => claim.metadata.name);
    if (named.length === 0) return [{ path: ["claim"], message: `there is no claim "${name}". ${choices(names)}` }];
    if (name && (injected.do === "wake" || injected.do === "pause") && named.every(({ claim }) => isSet(claim)))
      return [{ path: ["claim"], message: `${name} is a set. Leave it out, to ${injected.do} everything.` }];
    if (
      injected.do === "fireAlarm" &&
      !named.some(({ claim }) =>
        (isSet(claim) ? claim.spec.template : claim.spec).busyWhen.some(({ alarm }) => alarm === injected.alarm),
      )
    )
      return [
        { path: ["alarm"], message: `no claim names the alarm "${injected.alarm}". Add it to a claim's busyWhen.` },
      ];
    const present = named.filter(({ deleted }) => !deleted);
    if (injected.do === "createClaim" && present.length === named.length)
      return [{ path: ["do"], message: "createClaim brings back a deleted claim. Put a deleteClaim before it." }];
    if (injected.do === "createClaim" || injected.do === "deleteClaim")
      for (const each of named) each.deleted = injected.do === "deleteClaim";
    if (injected.do !== "editClaim") return [];
    if (present.length === 0)
      return [{ path: ["do"], message: "the claim is deleted by now. Put a createClaim first." }];
    return present.flatMap((each) => this.#edit(each, injected));
  }

  #edit(held: { claim: ClaimOrSet }, { claim, spec }: Doing<"editClaim">): FieldProblem[] {
    const result = edited(held.claim, editOf(held.claim, claim, spec));
    if ("problems" in result) return result.problems;
    held.claim = result.value;
    if (isSet(result.value)) return [];
    return result.value.spec.spokes.flatMap((spoke, index) =>
      problemIf(
        !this.#services.has(serviceKey(spoke)),
        ["spec", "spokes", index],
        `${serviceKey(spoke)} is not in the starting cloud. Name it in a claim from the start.`,
      ),
    );
  }
}

function checkTimes(steps: readonly Step[]): void {
  let [earliest, latest] = [0, 0];
  for (const step of steps) {
    const at = milliseconds(step.at ?? "0s");
    if (step.at !== undefined && at < earliest) {
      const message = `the steps before it take ${formatDuration(earliest)} at least. Move it up, or make it later.`;
      throw step.source.refuse([{ path: ["at"], message }]);
    }
    const { within = "0s", for: lasting = "0s" } = "check" in step ? step.check : {};
    const fixedMs = milliseconds(step.after ?? "0s") + milliseconds(lasting);
    earliest = Math.max(earliest, at) + fixedMs;
    latest = Math.max(latest, at) + fixedMs + milliseconds(within);
    if (latest <= LONGEST_MS) continue;
    const message = `by here the scenario can last more than ${formatDuration(LONGEST_MS)}. Shorten it.`;
    throw step.source.refuse([{ path: [], message }]);
  }
}

/** Refuses steps that are each well formed, but make no sense in this scenario. */
export function checkSteps(
  steps: readonly Step[],
  claims: readonly ClaimOrSet[],
  services: readonly StartingService[],
): void {
  const followed = new Claims(claims, services);
  const problemsOf = (step: Step): FieldProblem[] => {
    if ("check" in step) return unmatched(step.check.expect, services, ["expect"]);
    const injected: InjectedEvent & Where = step.injected;
    const unknown = unmatched(injected, services, []);
    return unknown.length > 0 ? unknown : [...wrongTargets(injected, services), ...followed.follow(injected)];
  };
  for (const step of steps) {
    const problems = problemsOf(step);
    if (problems.length > 0) throw step.source.refuse(problems);
  }
  checkTimes(steps);
}
