import { MINUTE, SECOND } from "../../../shared/api/time.ts";
import { EU, US } from "./script.ts";

const ON_HOSTS = { sizing: { capacity: "ec2" } };
const IN_TWO_SPOKES = { spills: { [EU]: [], [US]: [] }, spec: { minWarmSpokes: 0 } };
const SHARED_HOSTS = {
  claims: ["web", "api"],
  sizing: { web: { capacity: "ec2", minTasks: 2 }, api: { capacity: "ec2" } },
};
const [WEB, API] = [{ service: "web" }, { service: "api" }];
const RAISE_LEFT = /^rule 8: .* is left with a raised group minimum/;
const NEVER_WOKE = /^rule 8: .* is left with the waker in front/;
const BUSY = { do: "setTraffic", requestsPerMinute: 2 };

const minimum = (script) => script.workload().provider.group.minSize;
const hosts = (script) => [...script.workload().provider.hosts.values()];
const untilDrain = (script) => script.until("a drain", () => hosts(script).some(({ status }) => status === "DRAINING"));

async function loseTableTwice(script, awakeMs = 30 * SECOND) {
  await script.untilNoHosts();
  await script.runFor(MINUTE);
  const allowUntagging = script.intercept("DeleteTags", () => "refused");
  await script.wake();
  await script.runFor(awakeMs);
  const { spokes } = script.harness.cluster.named("web")[0].claim.spec;
  script.inject({ do: "emptyTable" }, { do: "editClaim", spec: { spokes: spokes.slice(1) } });
  await script.runFor(8 * MINUTE);
  script.loseTable();
  allowUntagging();
}

/** ebb drains hosts and raises their group's minimum, and must undo both. */
export const POOLS = [
  {
    name: "a second raise of a group's minimum fails, and the first is in force",
    setUp: SHARED_HOSTS,
    guards: [{ file: "shared/api/restore-tags.ts", find: "|| raise.via?.includes(minimum)", replace: "" }],
    breaks: RAISE_LEFT,
    async run(script) {
      await script.untilNoHosts();
      script.inject({ do: "sendRequests", ...WEB });
      await script.until("the first raise", () => minimum(script) > 0);
      script.intercept("UpdateAutoScalingGroup", () => "refused");
      await script.wake(API);
      await script.untilPhase("Awake", WEB);
    },
  },
  {
    name: "a raise of a group's minimum lands after the wake, and after the table is lost",
    setUp: ON_HOSTS,
    guards: [
      { file: "shared/controllers/pool/actions.ts", find: "record.pendingWrite?.mayLandUntil ?? 0", replace: "0" },
    ],
    breaks: RAISE_LEFT,
    async run(script) {
      await script.untilNoHosts();
      script.inject({ do: "sendRequests" }, BUSY);
      const landRaise = await script.defer("UpdateAutoScalingGroup");
      await script.untilPhase("Awake");
      await script.runFor(3 * MINUTE);
      script.loseTable();
      await script.runFor(MINUTE);
      landRaise();
      await script.runFor(MINUTE);
    },
  },
  {
    name: "an earlier raise's tag lands on top of a later one's, and the table is lost",
    setUp: SHARED_HOSTS,
    guards: [{ file: "shared/controllers/pool/minimum.ts", find: "Math.max(wanted, earlierRaise)", replace: "wanted" }],
    breaks: RAISE_LEFT,
    async run(script) {
      await script.untilNoHosts();
      script.inject({ do: "sendRequests", ...WEB });
      const landTag = await script.defer("CreateOrUpdateTags");
      await script.untilPhase("Awake", WEB);
      await script.untilNoHosts();
      // This service needs fewer hosts.
      script.inject({ do: "sendRequests", ...API });
      await script.until("the later raise", () => minimum(script) > 0);
      landTag();
      script.loseTable();
      await script.untilPhase("Awake", API);
    },
  },
  {
    name: "the table is lost while a host is draining",
    setUp: ON_HOSTS,
    guards: [
      {
        file: "shared/controllers/pool/decide.ts",
        find: "isInDrainingTag(group.tags[TAGS.draining], host.instanceId)",
        replace: "false",
      },
    ],
    breaks: /^rule 8: .* is left with a draining (tag|host)/,
    async run(script) {
      await untilDrain(script);
      // The second task gets a new host, so the service wakes whatever becomes of the first.
      script.inject({ do: "emptyTable" }, { do: "setMinimum", minimum: 2 });
      await script.until("a task", () => script.workload().group.targets.size > 0);
      await script.runFor(MINUTE);
      const draining = hosts(script).some(({ status }) => status === "DRAINING");
      script.failIf(draining, 8, "web is left with a draining host");
    },
  },
  {
    name: "after a lost table, a wake finds only a host that was left draining",
    setUp: ON_HOSTS,
    guards: [{ file: "shared/api/restore-tags.ts", find: ".slice(0, MOST_HOSTS)", replace: ".slice(0, 0)" }],
    breaks: NEVER_WOKE,
    async run(script) {
      await untilDrain(script);
      script.loseTable();
    },
  },
  {
    name: "a stale read hides a drain from the wake that follows it, and the table is lost",
    setUp: ON_HOSTS,
    guards: [{ file: "shared/controllers/pool/actions.ts", find: "writtenAt + LATE_RETRY_MS", replace: "0" }],
    breaks: NEVER_WOKE,
    async run(script) {
      // Only the hosts are read stale, so the group's tag shows while the drain that it explains does not.
      const { distortions } = script.harness;
      const described = distortions.described.bind(distortions);
      distortions.described = async (spoke, name, input, read) =>
        name === "DescribeContainerInstances"
          ? described(spoke, name, input, read)
          : { reply: await read(), at: script.clock.now() };
      await script.untilPhase("Draining");
      script.inject({ do: "staleReads", for: "5m" });
      await untilDrain(script);
      script.inject({ do: "sendRequests" });
      await script.untilPhase("Waking");
      await script.runFor(4 * SECOND);
      script.inject({ do: "emptyTable" });
      script.harness.heal();
    },
  },
  {
    name: "after a lost table, the only pass that sees a raised group is the one that releases its service",
    setUp: ON_HOSTS,
    guards: [
      {
        file: "shared/controllers/claim/follow-ups.ts",
        find: "newlyFound(provider) ||",
        replace: "(newlyFound(provider) && after.spokes.length > 0) ||",
      },
    ],
    breaks: RAISE_LEFT,
    async run(script) {
      await script.untilNoHosts();
      const allowUntagging = script.intercept("DeleteTags", () => "refused");
      script.inject({ do: "editClaim", spec: { mode: "Paused" } });
      await script.until("its alarms to go", () => script.workload().region.alarms.all.size === 0);
      await script.runFor(MINUTE);
      // As if its route had expired, so that nothing of the sleep is left to keep the service in the new record.
      script.world.controlPlane.spokes.get(EU).wakerStore.readRoute = async () => undefined;
      script.inject({ do: "emptyTable" }, { do: "deleteClaim" });
      allowUntagging();
    },
  },
  {
    name: "a paused service leaves its claim while the table is lost and its group is tagged with a raise",
    setUp: { ...IN_TWO_SPOKES, ...ON_HOSTS },
    guards: [
      {
        file: "shared/controllers/claim/alarms.ts",
        find: " || Boolean(state.lastSleep?.stop && state.discovery?.pools.length)",
        replace: "",
      },
    ],
    breaks: RAISE_LEFT,
    async run(script) {
      await script.untilNoHosts();
      const allowUntagging = script.intercept("DeleteTags", () => "refused");
      script.inject({ do: "editClaim", spec: { mode: "Paused" } });
      await script.untilPhase("Awake");
      await script.runFor(MINUTE);
      const { spokes } = script.harness.cluster.named("web")[0].claim.spec;
      script.inject({ do: "emptyTable" }, { do: "editClaim", spec: { spokes: spokes.slice(1) } });
      allowUntagging();
    },
  },
  {
    name: "the table is lost twice while a released service's group is tagged with a raise",
    setUp: { ...IN_TWO_SPOKES, ...ON_HOSTS },
    guards: [{ file: "shared/controllers/claim/alarms.ts", find: "mayHaveTaggedPool(state) || ", replace: "" }],
    breaks: RAISE_LEFT,
    run: loseTableTwice,
  },
  {
    name: "the table is lost twice while the group of a released service with alarms from format 1 is tagged",
    setUp: { ...IN_TWO_SPOKES, sizing: { capacity: "ec2", join: false } },
    guards: [{ file: "shared/fronts/waker/waker-groups.ts", find: "|| mayHaveTaggedPool(state)", replace: "" }],
    breaks: /^rule 8: .* is left with (an alarm|a raised group minimum)/,
    async run(script) {
      await script.untilPhase("Asleep");
      script.unnameAlarms();
      // By then the waker has left the group, and no route leads the hub to it.
      await loseTableTwice(script, 55 * SECOND);
    },
  },
  {
    name: "a wake begins while a stale read still shows the host that was just terminated",
    setUp: ON_HOSTS,
    guards: [{ file: "shared/controllers/pool/prune.ts", find: "record.terminatedAt ?? 0", replace: "0" }],
    breaks: /^rule 2: .*put a terminating host back into service/,
    async run(script) {
      await untilDrain(script);
      script.inject({ do: "staleReads", for: "1m" });
      const [host] = hosts(script);
      await script.atNext("TerminateInstanceInAutoScalingGroup", () => script.inject({ do: "sendRequests" }));
      await script.runFor(10 * SECOND);
      script.failIf(host.status === "ACTIVE", 2, "ebb put a terminating host back into service");
    },
  },
];
