// What a proposed claim says of the service's queues and callers.

import type { ClaimSpec } from "../../api/claim.ts";
import { localName } from "../../api/names.ts";
import { serviceKey } from "../../api/state.ts";
import { callersOf } from "../../cycle/dependencies.ts";
import type { ServiceInstance } from "../../cycle/input.ts";
import { MOST_QUEUES } from "../../demand/queues/index.ts";

function queuesOf({ state }: ServiceInstance): string[] {
  return state.discovery?.queues?.map(({ name }) => name) ?? [];
}

/** A worker's queues, as far as every spoke has them. A list also says that there is no other work, which only its owner knows. */
export function proposeQueues(spokes: readonly ServiceInstance[]): ClaimSpec["queues"] {
  const isPlainWorker = ({ state: { discovery } }: ServiceInstance): boolean =>
    discovery?.bindings.length === 0 && !discovery.findings.some(({ reason }) => reason === "HiddenWork");
  const [first = [], ...rest] = spokes.map(queuesOf);
  const common = first.filter((name) => rest.every((names) => names.includes(name))).sort();
  if (common.length === 0 || !spokes.every(isPlainWorker)) return undefined;
  return common.slice(0, MOST_QUEUES).map((name) => ({ name }));
}

/** `claimed` has the key of each service that has a claim, or is proposed one. */
export function workNotes(spoke: ServiceInstance, listed: ClaimSpec["queues"], claimed: ReadonlySet<string>): string[] {
  const { state } = spoke;
  const unlisted = queuesOf(spoke).filter((name) => !listed?.some((queue) => queue.name === name));
  const callers = callersOf(state).map((caller) =>
    claimed.has(serviceKey({ ...caller, name: state.name }))
      ? `${localName(caller)} calls it, so it wakes with that service and sleeps after it.`
      : `${localName(caller)} calls it and has no claim, so it stays awake while that service runs.`,
  );
  return [...unlisted.map((name) => `It works on the queue ${name}, which ebb will watch.`), ...callers].map(
    (note) => `In ${state.name}: ${note}`,
  );
}
