import { API_VERSION } from "../api/claim.ts";
import { objectId } from "../api/claim-set.ts";
import type { ClusterStatus } from "../api/cluster-status.ts";
import { describeError } from "../api/errors.ts";
import type { ClusterClaim } from "./cluster-claim.ts";
import type { LeaderContext } from "./context.ts";
import { microTimeNow } from "./kube-api.ts";

/** A Kubernetes Event on a claim or a set. */
interface KubeEvent {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

// The API server's limit is 1 KiB, and a character takes up to three bytes.
const LONGEST_NOTE = 340;

function phaseChanges(before: ClusterStatus, after: ClusterStatus): KubeEvent[] {
  return (after.spokes ?? []).flatMap(({ name, cluster, service, phase, wouldSleep, reason, message }) => {
    const was = before.spokes?.find((old) => old.name === name && old.cluster === cluster && old.service === service);
    if (phase === (was?.phase ?? "Awake") && wouldSleep === was?.wouldSleep) return [];
    return { type: "Normal", reason: wouldSleep ? "WouldSleep" : phase, message: `${name} (${reason}): ${message}` };
  });
}

function readinessChanges(before: ClusterStatus, after: ClusterStatus): KubeEvent[] {
  const [was, ready] = [before, after].map(({ conditions }) => conditions?.find(({ type }) => type === "Ready"));
  // A set is neither for a moment after each edit.
  if (!ready || ready.status === "Unknown") return [];
  if (ready.reason === (was && was.status !== "Unknown" ? was.reason : "AsClaimed")) return [];
  return [{ type: ready.status === "True" ? "Normal" : "Warning", reason: ready.reason, message: ready.message }];
}

/** A claim is assumed to begin awake and ready, so its first status causes an Event only if it says otherwise. */
export function transitions(before: ClusterStatus, after: ClusterStatus): KubeEvent[] {
  return [...phaseChanges(before, after), ...readinessChanges(before, after)];
}

/** Never throws, because Events are only informative, and a namespace that is being deleted refuses them. */
export async function postEvent(
  leader: LeaderContext,
  claim: ClusterClaim,
  { type, reason, message }: KubeEvent,
): Promise<void> {
  const { name, namespace, uid } = claim.metadata;
  const body = {
    metadata: { generateName: `${name}-` },
    regarding: { apiVersion: API_VERSION, kind: claim.kind, name, namespace, uid },
    eventTime: microTimeNow(),
    reportingController: "ebb.dev/bridge",
    reportingInstance: leader.identity.slice(0, 128),
    action: "Sync",
    type,
    reason,
    note: message.slice(0, LONGEST_NOTE),
  };
  const path = `/apis/events.k8s.io/v1/namespaces/${namespace}/events`;
  try {
    await leader.kube.call({ verb: "create", path, body }, leader.signal);
  } catch (error) {
    if (!leader.signal.aborted)
      leader.log.warn("An Event was not recorded.", { claim: objectId(claim), reason, error: describeError(error) });
  }
}
