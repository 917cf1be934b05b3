// Whether a request that wakes a service can wait for as long as that takes.

import { LONGEST_HOLD } from "../../api/claim.ts";
import { formatDuration, milliseconds } from "../../api/duration.ts";
import { shellCommand } from "../../api/format.ts";
import { elbName } from "../../api/names.ts";
import { known, type Reading } from "../../api/observed.ts";
import type { Binding } from "../../api/state.ts";
import { SECOND } from "../../api/time.ts";
import type { DistributionOrigin } from "../../aws/distributions.ts";
import { canonicalDnsName } from "../../aws/dns-scan.ts";
import { findLoadBalancer } from "../../aws/load-balancers.ts";
import type { DecisionInput, ServiceInstance } from "../../cycle/input.ts";
import { bindingsOf } from "../../fronts/waker/bindings.ts";
import { holdMs } from "../../fronts/waker/routes.ts";
import { SHARE_KEPT_FOR_ANSWER } from "../../waker/deadline.ts";
import type { Inspector } from "../inspector.ts";
import { type Check, pass, type Verdict, warn } from "./check.ts";

const LONGEST_HOLD_MS = milliseconds(LONGEST_HOLD);
const BODY_SHARE = 1 - SHARE_KEPT_FOR_ANSWER;
// The next wake may be slower than the last.
const HEADROOM = 1.25;
const ROUNDED_TO_MS = 10 * SECOND;
// The most that CloudFront allows without a higher quota.
const LONGEST_RESPONSE_TIMEOUT_MS = 120 * SECOND;

interface Wake {
  ms: number;
  /** What a limit should be raised to. */
  wantedMs: number;
  /** The sentence that each finding starts with. */
  took: string;
}

function measured(lastWakeMs: number): Wake {
  const ms = Math.ceil(lastWakeMs / SECOND) * SECOND;
  const wantedMs = Math.min(LONGEST_HOLD_MS, Math.ceil((ms * HEADROOM) / ROUNDED_TO_MS) * ROUNDED_TO_MS);
  return { ms, wantedMs, took: `Its last wake took ${formatDuration(ms)}.` };
}

function againstHold({ ms, wantedMs, took }: Wake, hold: string | undefined): Verdict[] {
  if (ms > LONGEST_HOLD_MS) {
    const message = `${took} No request is held for more than ${LONGEST_HOLD}, so the first ones get 503.`;
    return [warn(message, "Make its tasks start sooner, or give it a keepAwake window or a spillTo.")];
  }
  if (hold === undefined || milliseconds(hold) >= ms) return [];
  const message = `${took} wake.hold is ${hold}, so the first requests get 503.`;
  return [warn(message, `Remove wake.hold from the claim, or set it to ${formatDuration(wantedMs)}.`)];
}

function afterDatabase({ ms }: Wake): Verdict {
  return warn(
    `Its tasks last took ${formatDuration(ms)} to start. A stopped database adds minutes, so the first requests get 503.`,
    "Give it a keepAwake window for the hours when that matters, or raise the database's stopAfter.",
  );
}

function againstIdleTimeout({ ms, wantedMs, took }: Wake, binding: Binding, { config }: ServiceInstance): Verdict[] {
  const { loadBalancerArn, idleTimeoutMs, flowDimensions } = binding;
  const withBodyMs = idleTimeoutMs * BODY_SHARE;
  // A Network Load Balancer's idle timeout outlasts the longest hold.
  if (flowDimensions || withBodyMs >= Math.min(ms * HEADROOM, LONGEST_HOLD_MS)) return [];
  const name = elbName(loadBalancerArn);
  const plainMs = holdMs({ wake: {} }, binding);
  const limits =
    plainMs >= ms
      ? `lets a GET wait that long, but a POST or a gRPC call gets 503 after ${formatDuration(withBodyMs)}`
      : `gives a GET 503 after ${formatDuration(plainMs)}, and a POST or a gRPC call after ${formatDuration(withBodyMs)}`;
  const message = `${took} The idle timeout of ${name}, ${formatDuration(idleTimeoutMs)}, ${limits}.`;
  const idleMs = wantedMs / BODY_SHARE;
  const keepAlive = "Every application behind it must keep its connections alive for longer than that.";
  if (config?.loadBalancers.find((each) => each.name === name)?.create)
    return [
      warn(
        message,
        `Set its create.idleTimeout to ${formatDuration(idleMs)} in ebb.yaml, and deploy the spoke. ${keepAlive}`,
      ),
    ];
  const command = shellCommand(
    ...["aws", "elbv2", "modify-load-balancer-attributes", "--load-balancer-arn", loadBalancerArn],
    ...["--attributes", `Key=idle_timeout.timeout_seconds,Value=${idleMs / SECOND}`, "--region", config?.region ?? ""],
  );
  return [{ ...warn(message, `Raise it to ${formatDuration(idleMs)}. ${keepAlive}`), commands: [command] }];
}

function againstCloudFront({ ms, wantedMs, took }: Wake, origin: DistributionOrigin): Verdict[] {
  const { distribution, id, responseTimeoutMs, completionTimeoutMs = Infinity } = origin;
  if (responseTimeoutMs >= ms) return [];
  const waits = `The CloudFront distribution ${distribution} waits ${formatDuration(responseTimeoutMs)} for it`;
  const toMs = ms > LONGEST_RESPONSE_TIMEOUT_MS ? wantedMs : Math.min(wantedMs, LONGEST_RESPONSE_TIMEOUT_MS);
  const fields = completionTimeoutMs < toMs ? "OriginReadTimeout and ResponseCompletionTimeout" : "OriginReadTimeout";
  const first = toMs > LONGEST_RESPONSE_TIMEOUT_MS ? "Ask AWS for a higher response timeout quota, then set" : "Set";
  return [
    warn(
      `${took} ${waits}, so the first requests can get 504.`,
      `${first} ${fields} to ${toMs / SECOND} on its origin ${id}.`,
    ),
  ];
}

/** CloudFront's origins that name one of the service's load balancers, or the origin that ebb.yaml gives it. */
export async function originsInFront(
  inspector: Inspector,
  { state }: ServiceInstance,
): Promise<Reading<DistributionOrigin[]>> {
  if (bindingsOf(state).length === 0) return { ok: true, value: [] };
  const all = await inspector.cloudFrontOrigins();
  if (!all.ok || all.value.length === 0) return all;
  const hosts: string[] = [];
  for (const name of bindingsOf(state).map(({ loadBalancerArn }) => elbName(loadBalancerArn))) {
    const found = await findLoadBalancer(inspector.apis.elb, name);
    const { origin } = inspector.config.loadBalancers.find((each) => each.name === name) ?? {};
    if (found) hosts.push(canonicalDnsName(found.dnsName));
    if (origin) hosts.push(new URL(origin).hostname);
  }
  return { ok: true, value: all.value.filter(({ domainName }) => hosts.includes(canonicalDnsName(domainName))) };
}

export function wakeTimeChecks(
  service: ServiceInstance,
  { claim: { spec } }: DecisionInput,
  lastWakeMs: number | undefined,
  origins: Reading<DistributionOrigin[]>,
): Check[] {
  const bindings = [...new Map(bindingsOf(service.state).map((each) => [each.loadBalancerArn, each])).values()];
  // A request does not wait where a warm spoke serves it, or where the claim asks for an answer at once.
  const spills = Boolean(service.spec?.spillTo.length) && spec.minWarmSpokes !== 0;
  if (bindings.length === 0 || spills || milliseconds(spec.wake.hold ?? LONGEST_HOLD) === 0) return [];
  if (lastWakeMs === undefined)
    return [
      { check: "WakeTime", status: "skipped", message: "No wake has been measured, to compare with the timeouts." },
    ];

  const wake = measured(lastWakeMs);
  const findings = [
    ...againstHold(wake, spec.wake.hold),
    ...(spec.databases?.length || service.state.lastSleep?.stop?.saved.databases ? [afterDatabase(wake)] : []),
    ...bindings.flatMap((binding) => againstIdleTimeout(wake, binding, service)),
    ...(known(origins) ?? []).flatMap((origin) => againstCloudFront(wake, origin)),
  ];
  const verdicts = findings.length > 0 ? findings : [pass(`${wake.took} Requests can wait that long.`)];
  if (!origins.ok)
    verdicts.push({ status: "skipped", message: `CloudFront's timeouts could not be read. ${origins.error}` });
  return verdicts.map((verdict) => ({ check: "WakeTime", ...verdict }));
}
