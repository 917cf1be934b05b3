// The queues and the callers that keep a service awake, and wake it.

import { claimId } from "../../api/claim.ts";
import { counted } from "../../api/format.ts";
import { localName } from "../../api/names.ts";
import type { ServiceState } from "../../api/state.ts";
import { attempt } from "../../aws/attempt.ts";
import { queueDepth } from "../../aws/work-queues.ts";
import { callersOf, peersOf, servicesOf, uses } from "../../cycle/dependencies.ts";
import type { DecisionInput, ServiceInstance } from "../../cycle/input.ts";
import type { Inspector } from "../inspector.ts";
import { type Check, fail, pass, type Verdict, warn } from "./check.ts";

/** A queue's own policy can let ebb find it, and still not let it count the messages. */
export async function queueChecks(
  { apis }: Inspector,
  { discovery }: ServiceState,
  listed: readonly { name: string }[] = [],
): Promise<Check[]> {
  const checks: Check[] = [];
  for (const { name, url } of discovery?.queues ?? []) {
    const shownBy = discovery?.taskRole?.queues.includes(name) ? "its task role may receive from" : "it scales on";
    const which = `the queue ${name}, which ${listed.some((each) => each.name === name) ? "its claim lists" : shownBy}`;
    const depth = await attempt(queueDepth(apis.sqs, url));
    const verdict = depth.ok
      ? pass(`ebb watches ${which}. It holds ${counted(depth.value, "message")}.`)
      : fail(
          `The messages in ${which}, could not be counted. ${depth.error}`,
          "Check that the queue's policy lets ebb's roles call sqs:GetQueueAttributes.",
        );
    checks.push({ check: "WorkQueue", ...verdict });
  }
  return checks;
}

export function callerChecks(service: ServiceInstance, input: DecisionInput): Check[] {
  const { state } = service;
  const { claim } = input;
  const users = servicesOf(input.dependents).filter((each) => uses(each, { claim, state }));
  const claimed = users.map(({ claim: user }): Verdict => {
    const id = claimId(user);
    const { mode } = user.spec;
    if (mode === "Enforce" || (mode === "Observe" && claim.spec.mode !== "Enforce"))
      return pass(`It wakes with ${id}, which uses it, and sleeps only after that does.`);
    return warn(`${id} uses it and never sleeps in ${mode} mode, so it stays awake too.`, `Enforce ${id} as well.`);
  });
  const unclaimed = callersOf(state)
    .map(localName)
    .filter((caller) => !users.some((user) => user.state.name === state.name && localName(user.state) === caller))
    .map((caller) =>
      warn(
        `The service ${caller} calls it and has no claim, so it stays awake while that runs.`,
        "Give that service a claim. ebb adopt proposes one.",
      ),
    );
  const peers = peersOf(service, input).map((peer) => claimId(peer.claim));
  const together = peers.length > 0 ? [pass(`It sleeps and wakes with its environment: ${peers.join(", ")}.`)] : [];
  return [...claimed, ...unclaimed, ...together].map((verdict) => ({ check: "Callers", ...verdict }));
}
