import { MINUTE, SECOND } from "../../../shared/api/time.ts";
import { isWakerInFront, joinedTargets, wakerRules } from "../../../sim/safety/facts.ts";
import { EU } from "./script.ts";

const wakerOf = (script) => script.world.controlPlane.spokes.get(EU).waker;

/** For the first five minutes of a task, the sweep has every sleeper checked, which would hide the guards here. */
async function untilAsleepForLong(script) {
  await script.untilPhase("Asleep");
  await script.runFor(6 * MINUTE);
}

/** The checker excuses what follows from a late write, but one of an earlier sleep must have no effect. */
async function landInNextSleep(script, name, which) {
  await script.untilPhase("Asleep");
  script.inject({ do: "sendRequests" });
  const land = await script.defer(name, which);
  await script.untilPhase("Awake");
  await script.untilPhase("Asleep");
  land();
  await script.runFor(30 * SECOND);
  const undisturbed = script.phase() === "Asleep" && isWakerInFront(script.workload());
  script.failIf(!undisturbed, 2, "lost its waker to a write of the sleep before");
}

/** The waker is taken out of a sleeper's target group, or left in one. */
export const WAKER = [
  {
    name: "the write that detaches one sleep's route lands in the next sleep",
    guards: [
      { file: "shared/fronts/waker/routes.ts", find: "Math.max(version, now) + step", replace: "version" },
      {
        file: "shared/store/memory-waker-store.ts",
        find: "(stored?.version ?? 0) <= (route.version ?? 0)",
        replace: "true",
      },
    ],
    breaks: /^rule 2: .*lost its waker to a write of the sleep before/,
    run: (script) => landInNextSleep(script, "putRoute", { when: (route) => route.attachedAt === undefined }),
  },
  {
    name: "one sleep's deregistration lands in the next sleep",
    guards: [
      {
        file: "shared/waker/waker.ts",
        find: "const port = this.#freePort();",
        replace: "const port = [...this.#registrations.keys()][0] ?? this.#freePort();",
      },
    ],
    breaks: /^rule 2: .*lost its waker to a write of the sleep before/,
    run: (script) => landInNextSleep(script, "DeregisterTargets", { by: "reconcile" }),
  },
  {
    name: "ECS evicts the waker from a sleeper's group",
    guards: [
      { file: "shared/waker/registration.ts", find: "if (stored) void report", replace: "if (false) void report" },
      { file: "shared/fronts/waker/health.ts", find: "{ ...state, joinFailedAt: at }", replace: "state" },
    ],
    breaks: /^rule 2: .*relies on a group that has evicted the waker/,
    async run(script) {
      await untilAsleepForLong(script);
      script.inject({ do: "evictWaker" });
      await script.runFor(15 * MINUTE);
      const copied = script.phase() === "Asleep" && wakerRules(script.workload()).length > 0;
      script.failIf(!copied, 2, "relies on a group that has evicted the waker");
    },
  },
  {
    name: "ECS evicts the waker while the hub is down",
    guards: [{ file: "shared/waker/registration.ts", find: "if (!own) {", replace: "if (!own && !this.checkedAt) {" }],
    breaks: /^rule 2: .*stayed at zero with its waker evicted/,
    async run(script) {
      await script.untilPhase("Asleep");
      script.inject({ do: "hubDown", for: "5m" }, { do: "evictWaker" });
      await script.runFor(4 * MINUTE);
    },
  },
  {
    name: "all the waker's tasks die, and the new ones are slow to start",
    guards: [{ file: "shared/controllers/sweep/waker.ts", find: "sleepers.length === 0", replace: "true" }],
    breaks: /^rule 2: .*stayed at zero with no healthy waker/,
    async run(script) {
      await untilAsleepForLong(script);
      const { assumptions } = script.world.cloud;
      const { taskStartOnFargateMs } = assumptions;
      const { service, running } = wakerOf(script);
      assumptions.taskStartOnFargateMs = [10 * MINUTE, 10 * MINUTE];
      script.inject({ do: "killWakerTask", count: running.length });
      const replaced = () => [...service.tasks].filter((task) => !running.includes(task)).length === running.length;
      await script.until("ECS to replace them", replaced);
      assumptions.taskStartOnFargateMs = taskStartOnFargateMs;
      await script.runFor(7 * MINUTE);
    },
  },
  {
    name: "all the waker's tasks die, and the new ones never join",
    guards: [{ file: "shared/fronts/waker/plan.ts", find: "if (failed)", replace: "if (false)" }],
    breaks: /^rule 2: .*stayed at zero with no healthy waker/,
    async run(script) {
      await untilAsleepForLong(script);
      const { wakerStore } = script.world.controlPlane.spokes.get(EU);
      wakerStore.listRoutes = async () => [];
      // They are replaced between two sweeps, so none finds the waker without a task.
      await script.untilSweep();
      await script.runFor(5 * SECOND);
      script.inject({ do: "killWakerTask", count: 2 });
      await script.runFor(7 * MINUTE);
    },
  },
  {
    name: "one of the waker's tasks dies in a sleeper's group",
    guards: [{ file: "shared/waker/registration.ts", find: "await this.#removeStale(targets);", replace: "" }],
    breaks: /^rule 8: .*a dead task's address stayed registered/,
    async run(script) {
      await script.untilPhase("Asleep");
      const [{ address }] = wakerOf(script).running;
      script.inject({ do: "killWakerTask" });
      await script.runFor(2 * MINUTE);
      const stale = joinedTargets(script.workload().group).some(({ id }) => id === address);
      script.failIf(stale, 8, "a dead task's address stayed registered");
    },
  },
  {
    name: "a route is attached late, after the table is lost and the claim deleted",
    guards: [
      {
        file: "shared/controllers/sweep/waker.ts",
        find: ", ...forRoutes(spoke, readable ?? [], local)",
        replace: "",
      },
    ],
    breaks: /^rule 6: .*had a waker in front though it was awake/,
    async run(script) {
      const landRoute = await script.defer("putRoute");
      // Any later write of the route would win over this one.
      const allowRoutes = script.intercept("putRoute", () => "refused");
      script.inject({ do: "emptyTable" }, { do: "deleteClaim" });
      await script.runFor(3 * MINUTE);
      allowRoutes();
      landRoute();
      await script.runFor(8 * MINUTE);
    },
  },
];
