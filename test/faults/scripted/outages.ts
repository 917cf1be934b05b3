import { TAGS } from "../../../shared/api/names.ts";
import { MINUTE, SECOND } from "../../../shared/api/time.ts";
import { enforceOptInTags } from "../../../sim/opt-in-tags.ts";
import { isWakerInFront, joinedTargets } from "../../../sim/safety/facts.ts";
import { EU } from "./script.ts";

/** Something that ebb relies on stops answering, or is gone. */
export const OUTAGES = [
  {
    name: "its autoscaler empties a service while the waker's table is down",
    setUp: { sizing: { minTasks: 0, tasks: 1 } },
    guards: [
      { file: "shared/fronts/waker/plan.ts", find: "seen.routes && !routed", replace: "seen.routes?.ok && !routed" },
    ],
    breaks: /^rule 2: .*at zero with no waker in front/,
    async run(script) {
      await script.runFor(MINUTE);
      script.inject({ do: "wakerTableDown", spoke: EU, for: "4m" }, { do: "autoscale", count: 0 });
      await script.runFor(4 * MINUTE);
    },
  },
  {
    name: "a write of a wake goes unanswered long after the last discovery, so the next pass was due long ago",
    guards: [
      {
        file: "shared/controllers/runtime/pass.ts",
        find: "requeueAt = Math.max(now, ",
        replace: "requeueAt = Math.max(0, ",
      },
    ],
    breaks: /^rule 7: .*took its own wake for another's/,
    async run(script) {
      await script.untilPhase("Asleep");
      await script.runFor(15 * MINUTE);
      script.inject({ do: "sendRequests" });
      await script.atNext("UpdateService", () => "replyLost");
      await script.runFor(2 * MINUTE);
      const repaired = script.harness.audit.some(({ reason }) => reason === "Repair");
      script.failIf(repaired, 7, "the hub took its own wake for another's");
      await script.simulation.comeToRest(script.harness, 12 * MINUTE);
    },
  },
  {
    name: "a target group loses its tag as a sleep begins",
    guards: [{ file: "shared/fronts/waker/plan.ts", find: "!isReady(service)", replace: "false" }],
    breaks: /^rule 4: .*the waker stayed in a group that is no longer opted in/,
    async run(script) {
      const { group } = script.workload();
      await script.until("the waker to join", () => isWakerInFront(script.workload()));
      enforceOptInTags(script.world.cloud);
      delete group.tags[TAGS.join];
      for (const caller of ["reconcile", "waker"])
        script.harness.checker.defects.explained(`${caller} is not authorized to perform DeregisterTargets`);
      await script.runFor(3 * MINUTE);
      script.failIf(joinedTargets(group).length > 0, 4, "the waker stayed in a group that is no longer opted in");
    },
  },
  {
    name: "a spoke comes back while its circuit breaker is open, and needs a repair",
    guards: [
      {
        file: "shared/controllers/runtime/circuit-breaker.ts",
        find: "laterOpenMs: MINUTE",
        replace: "laterOpenMs: 2 * MINUTE",
      },
    ],
    breaks: /^rule 6: .* had a waker in front though it was awake/,
    async run(script) {
      await script.untilPhase("Asleep");
      script.inject(
        { do: "spokeCutOff", for: "1h" },
        { do: "emptyTable" },
        { do: "editClaim", spec: { mode: "Paused" } },
      );
      // The breaker's third rest is its longest. Each pass waits for the sweep's own work, so one environment gets them all.
      const rests = () => script.warnings.filter(({ api }) => api === `ecs in ${EU}`).length;
      for (let attempt = 0; rests() < 3; attempt++) {
        if (attempt === 20) throw new Error("The breaker never opened for a third time.");
        await script.untilWarning(/The sweep could not read/);
        await script.runFor(8 * SECOND);
        script.announceClaims();
        await script.runFor(5 * SECOND);
      }
      script.harness.heal();
      await script.runFor(4 * MINUTE);
    },
  },
  {
    name: "a slow request's connection breaks while the tasks that the waker knew of are draining",
    // Behind a copied rule, the request is sure to go through the waker.
    setUp: { sizing: { minTasks: 2, join: false }, spec: { wake: { hold: "55s" } } },
    guards: [
      {
        file: "shared/waker/requests.ts",
        find: "current = this.#targets.known() ?? (await this.#targets.soon());",
        replace: "",
      },
    ],
    breaks: /^rule 11: .*a sleep ended a request that was under way/,
    async run(script) {
      script.world.cloud.assumptions.taskStopMs = [2 * SECOND, 2 * SECOND];
      await script.atNext("UpdateService", () => {
        script.inject({ do: "resetConnections", for: "15s" }, { do: "lostEvents", for: "5s" });
        script.inject({ do: "sendRequests", takes: "14s" });
      });
      await script.runFor(2 * MINUTE);
    },
  },
];
