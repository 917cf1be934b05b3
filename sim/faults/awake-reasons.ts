import { type CapacityClaim, claimId, dependencyIds, warmFloor } from "../../shared/api/claim.ts";
import type { Reason } from "../../shared/api/reasons.ts";
import { HOUR } from "../../shared/api/time.ts";
import { isAwake } from "../../shared/cycle/phases.ts";
import { appRules, isServing, workloadsOf, zoneOf } from "../safety/facts.ts";
import { callersOf } from "../safety/needs.ts";
import type { Workload } from "../workload.ts";
import type { Harness } from "./harness.ts";

// docs/concepts.md: so many short sleeps in a row keep a service awake.
const FLAPS = 3;

/** Whether the reason that ebb gives for keeping a service with no traffic awake is a good one, and true. */
export function mayStayAwake(harness: Harness, claim: CapacityClaim, workload: Workload, reason: Reason): boolean {
  const { world, checker, audit } = harness;
  const { spec } = claim;
  const { spoke } = workload;
  const others = workloadsOf(world, claim).filter((other) => other !== workload);
  const spillTo = (from: string): string[] => spec.spokes.find(({ name }) => name === from)?.spillTo ?? [];
  const mayCover = others.filter((other) => spillTo(other.spoke).includes(spoke));
  switch (reason) {
    case "WarmFloor":
      return others.filter(isServing).length < warmFloor(spec);
    case "Covering":
      return mayCover.some((other) => checker.history(other).covers.includes(spoke) && !isServing(other));
    case "StandingBy":
      return spec.spill.belowRequestsPerMinute > 0 && mayCover.some(isServing);
    case "StoppedByOthers":
      return checker.history(workload).switchedOff !== undefined;
    case "NeededByDependent": {
      const dependents = [...checker.claims.values()].filter((other) => dependencyIds(other).includes(claimId(claim)));
      const users = [
        ...dependents.flatMap((other) => workloadsOf(world, other)),
        ...callersOf(world, workload, checker),
      ];
      return users.some((each) => !checker.history(each).stopped);
    }
    // Another's own reason is judged in its turn. If all gave this one, they would be waiting for each other.
    case "EnvironmentInUse":
      return [...harness.commits.records.values()]
        .filter((record) => !record.deleted && record.claim.spec.environment === spec.environment)
        .flatMap(({ spokes }) => spokes)
        .some((state) => isAwake(state) && !["EnvironmentInUse", "StoppedByOthers"].includes(state.why.reason));
    case "KeepAwake":
      return spec.keepAwake.length > 0;
    case "ScheduledScaling":
      return [...workload.scaling.scheduledActions.values()].some(({ min }) => min);
    case "PredictiveScaling":
      return [...(workload.scaling.forecast ?? [])].some(
        ([hour, count]) => count > 0 && hour + HOUR > harness.clock.now(),
      );
    case "Busy":
      return spec.busyWhen.some(({ alarm }) => workload.region.alarms.all.get(alarm)?.state === "ALARM");
    case "Expected":
    case "InUse":
      return spec.sleep.policy === "Adaptive";
    case "Flapping":
      return audit.filter((entry) => entry.to === "Waking" && entry.spoke === spoke).length >= FLAPS;
    case "NoRulePriority": {
      const ahead = Math.min(...appRules(workload).map(({ priority }) => priority)) - 1;
      return workload.listener.rules.filter(({ priority }) => priority <= ahead).length >= ahead;
    }
    case "SpillRefused":
      return spillTo(spoke).length > 0 && spillTo(spoke).every((to) => zoneOf(world, to) !== zoneOf(world, spoke));
    default:
      return false;
  }
}
