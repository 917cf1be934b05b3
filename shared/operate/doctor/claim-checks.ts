import {
  type CapacityClaim,
  type ClaimSpoke,
  claimId,
  dependencyCycle,
  dependencyIds,
  environmentId,
} from "../../api/claim.ts";
import { describeError } from "../../api/errors.ts";
import type { Reading } from "../../api/observed.ts";
import type { Why } from "../../api/reasons.ts";
import { type ClaimRecord, type ServiceState, serviceKey } from "../../api/state.ts";
import type { AlarmDefinition } from "../../aws/alarm-definitions.ts";
import type { DistributionOrigin } from "../../aws/distributions.ts";
import { decisionInputOf, instanceOf } from "../../controllers/claim/instance.ts";
import { newlyClaimed } from "../../cycle/cycle.ts";
import { servicesOf, uses } from "../../cycle/dependencies.ts";
import type { DecisionInput, ServiceInstance } from "../../cycle/input.ts";
import { currentWake } from "../../cycle/phases.ts";
import { unmanaged } from "../../cycle/rules/management.ts";
import { warnings } from "../../cycle/rules/set-up.ts";
import { busyAlarmsIn } from "../../demand/busy-alarms.ts";
import { bindingsOf } from "../../fronts/waker/bindings.ts";
import { spillOptions } from "../../fronts/waker/spill-paths.ts";
import { type Inspector, setUpProblems } from "../inspector.ts";
import { type OptIn, optInsFor } from "../opt-in.ts";
import { type Check, fail, pass, type Status, splitFix, warn } from "./check.ts";
import { databaseChecks } from "./database-checks.ts";
import { frontChecks } from "./front.ts";
import { trippedAlarms } from "./tripped-alarms.ts";
import { originsInFront, wakeTimeChecks } from "./wake-time.ts";
import { callerChecks, queueChecks } from "./work-checks.ts";

export interface Reached {
  inspector: Inspector;
  alarms: AlarmDefinition[];
}

interface ClaimContext {
  /** By name. Undefined for a spoke that is registered and could not be entered. */
  spokes: ReadonlyMap<string, Reached | undefined>;
  /** Every claim known, by id. */
  claims: ReadonlyMap<string, CapacityClaim>;
  records: ReadonlyMap<string, ClaimRecord>;
  now: number;
}

interface Seen {
  spoke: ServiceInstance;
  optIns: OptIn[];
  alarms: AlarmDefinition[];
  origins: Reading<DistributionOrigin[]>;
  queues: Check[];
  databases?: Check[];
}

function fromWhy({ reason, message }: Why, status: Status = "failure"): Check {
  return { check: reason, status, ...splitFix(message) };
}

async function inspect(claim: CapacityClaim, spec: ClaimSpoke, context: ClaimContext): Promise<Seen | Check> {
  const reached = context.spokes.get(spec.name);
  const unread = { check: "Preflight", spoke: spec.name };
  if (!context.spokes.has(spec.name))
    return {
      spoke: instanceOf({ state: newlyClaimed(spec, context.now), spec, config: undefined }),
      optIns: [],
      alarms: [],
      origins: { ok: true, value: [] },
      queues: [],
    };
  if (!reached) return { ...unread, status: "skipped", message: "The spoke could not be read." };
  try {
    const spoke = await reached.inspector.inspect(claim, spec);
    return {
      spoke,
      optIns: await optInsFor(reached.inspector, spoke, claim.metadata.namespace),
      alarms: reached.alarms,
      origins: await originsInFront(reached.inspector, spoke),
      queues: await queueChecks(reached.inspector, spoke.state, claim.spec.queues),
      databases: await databaseChecks(reached.inspector, claim),
    };
  } catch (error) {
    return { ...unread, ...fail(`The service could not be read. ${describeError(error)}`, "Try again.") };
  }
}

/** Problems that only the control plane can find: an unreachable waker, a stuck message, an overdue wake, and a failed call to AWS. */
function recorded(state: ServiceState | undefined): Check[] {
  if (!state) return [];
  const { why, failure } = state;
  const checks: Check[] = [];
  if (why.reason === "WakerUnreachable") checks.push(fromWhy(why));
  if (why.reason === "MessageStuck") checks.push(fromWhy(why, "warning"));
  if (currentWake(state)?.overdue)
    checks.push({ check: "WakeOverdue", ...fail(why.message, "See docs/runbooks.md#ebb-wake-failed.") });
  const fix = "Check the opt-in tags, and any policy of your organisation's that denies the call.";
  if (failure) checks.push({ check: "CallFailed", ...fail(failure.message, fix) });
  return checks;
}

/** Missing tags are a failure only in Enforce mode, since Observe mode needs none. */
function tagChecks({ optIns }: Seen, { claim }: DecisionInput, mustJoin: boolean): Check[] {
  const missing = optIns.filter(({ present, kind }) => !present && (mustJoin || kind !== "targetGroup"));
  const commands = missing.map(({ command }) => command);
  if (commands.length === 0) return [];
  const fix = "Add them with credentials for the spoke's account.";
  const verdict =
    claim.spec.mode === "Enforce"
      ? fail("Opt-in tags are missing.", fix)
      : warn("Enforce mode will need opt-in tags.", fix);
  return [{ check: "TagMissing", ...verdict, commands }];
}

function spillChecks(spoke: ServiceInstance, input: DecisionInput): Check[] {
  const options = spillOptions(spoke, input);
  const status = options.every(({ is }) => is === "refused") ? "failure" : "warning";
  return options.flatMap((option) => (option.is === "refused" ? [fromWhy(option.why, status)] : []));
}

/** The service as it will be once its owner has added the tags that the doctor asks for. */
function onceTagged(spoke: ServiceInstance): ServiceInstance {
  const { discovery } = spoke.state;
  const bindings = bindingsOf(spoke.state).map((binding) =>
    binding.cannotJoin?.reason === "TagMissing" ? { ...binding, cannotJoin: undefined } : binding,
  );
  return { ...spoke, state: { ...spoke.state, discovery: discovery && { ...discovery, bindings } } };
}

function serviceChecks(seen: Seen, input: DecisionInput, state: ServiceState | undefined): Check[] {
  const { spoke, alarms, optIns, origins } = seen;
  const { claim } = input;
  const heldBy = state?.discovery?.heldBy;
  const held = {
    ...spoke,
    state: { ...spoke.state, discovery: spoke.state.discovery && { ...spoke.state.discovery, heldBy } },
  };
  const observing = { ...input, claim: { ...claim, spec: { ...claim.spec, mode: "Observe" as const } } };
  const refusal = unmanaged(held, observing);
  if (refusal) return [fromWhy(refusal)];

  const findings = setUpProblems(spoke, input);
  const spill = spillChecks(spoke, input);
  const said = new Set([
    ...findings.map(({ message }) => message),
    ...spill.map(({ message, fix }) => `${message} ${fix}`),
  ]);
  const absent = busyAlarmsIn(claim.spec, spoke.state.name).filter(
    (name) => !alarms.some((alarm) => alarm.name === name),
  );
  const groups = optIns.filter(({ kind }) => kind === "autoScalingGroup").map(({ resource }) => resource);
  // A target group's tag is needed only where no copied rule can stand in.
  const mustJoin = bindingsOf(spoke.state).some(({ cannotJoin }) => cannotJoin && findings.includes(cannotJoin));
  // Only the control plane knows that joining has failed.
  const asItWillSleep = mustJoin
    ? onceTagged(spoke)
    : { ...spoke, state: { ...spoke.state, joinFailedAt: state?.joinFailedAt } };
  return [
    ...findings.filter(({ reason }) => reason !== "TagMissing").map((finding) => fromWhy(finding)),
    ...tagChecks(seen, input, mustJoin),
    ...(findings.length === 0 && state?.why.reason !== "WakerUnreachable" ? frontChecks(asItWillSleep, optIns) : []),
    ...wakeTimeChecks(spoke, input, state?.lastWakeMs, origins),
    ...spill,
    ...seen.queues,
    ...callerChecks(spoke, input),
    ...(seen.databases ?? []),
    ...absent.map((name) => ({
      check: "BusyAlarm",
      ...fail(`The busyWhen alarm ${name} does not exist here.`, "Create it, or list the spokes that have it."),
    })),
    ...recorded(state),
    ...warnings(spoke, input)
      .filter((text) => !said.has(text))
      .map((text): Check => ({ check: "Setting", status: "warning", ...splitFix(text) })),
    ...trippedAlarms(asItWillSleep, input, alarms, groups).map((verdict) => ({ check: "AlarmWouldTrip", ...verdict })),
  ];
}

/** Another claim may be in a file and not yet applied, so only what the claims themselves say counts here. */
function relations(
  claim: CapacityClaim,
  services: readonly ServiceInstance[],
  { claims, now }: ClaimContext,
): Pick<DecisionInput, "dependencies" | "dependents" | "peers"> {
  const unseen = { kind: "claim" as const, reportedAt: now, deleted: false, indexes: [], schedule: { requeueAt: now } };
  const others = [...claims.values()]
    .filter((other) => claimId(other) !== claimId(claim))
    .map((other) => ({ ...unseen, claim: other, spokes: other.spec.spokes.map((spec) => newlyClaimed(spec, now)) }));
  const isDependent = (record: ClaimRecord): boolean =>
    servicesOf([record]).some((user) => services.some(({ state }) => uses(user, { claim, state })));
  const environment = environmentId(claim);
  return {
    dependencies: others.filter((other) => dependencyIds(claim).includes(claimId(other.claim))),
    dependents: others.filter(isDependent),
    peers: others.filter((other) => environment !== undefined && environmentId(other.claim) === environment),
  };
}

function cycleChecks(id: string, { claims }: ClaimContext): Check[] {
  const cycle = dependencyCycle(id, claims)?.join(" > ");
  return cycle
    ? [{ check: "DependencyCycle", ...fail(`dependsOn goes round in a circle: ${cycle}.`, "Remove one link.") }]
    : [];
}

/** Every spoke gives the same warning about a setting of the claim, so only the first is kept. */
function isRepeat({ check, message }: Check, index: number, all: Check[]): boolean {
  return check === "Setting" && all.findIndex((each) => each.message === message) < index;
}

/** Runs the control loop's preflight on a claim, whether or not it has been applied. */
export async function claimChecks(claim: CapacityClaim, context: ClaimContext): Promise<Check[]> {
  const id = claimId(claim);
  const inspected = await Promise.all(claim.spec.spokes.map((spec) => inspect(claim, spec, context)));
  const spokes = inspected.flatMap((each) => ("check" in each ? [] : [each.spoke]));
  const input = { ...decisionInputOf(claim, spokes, context.now), ...relations(claim, spokes, context) };
  const inSpokes = inspected.flatMap((each): Check[] => {
    if ("check" in each) return [each];
    const state = context.records.get(id)?.spokes.find((known) => serviceKey(known) === serviceKey(each.spoke.state));
    const found = serviceChecks(each, input, state);
    const passed = found.some(({ status }) => status === "failure")
      ? []
      : [{ check: "Preflight", ...pass("It passes preflight.") }];
    return [...passed, ...found].map((check) => ({ ...check, spoke: each.spoke.state.name }));
  });
  // A paused claim puts nothing to sleep, so its set-up fails nothing yet.
  const softened = (status: Status): Status =>
    claim.spec.mode === "Paused" && status === "failure" ? "warning" : status;
  return [...inSpokes, ...cycleChecks(id, context)]
    .filter((check, index, all) => !isRepeat(check, index, all))
    .map((check) => ({ ...check, claim: id, status: softened(check.status) }));
}
