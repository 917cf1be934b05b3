import { isoTime } from "../../shared/api/time.ts";
import { claimSchema } from "../../shared/claim/schema.ts";
import { recordSchema } from "../../shared/store/records.ts";

export const NOW = Date.UTC(2026, 0, 13, 9);
export const LEASE = 55_000;

export const route = {
  wakerGroupArn: "arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/ebb-1/a",
  settings: {
    protocol: { kind: "http1", tls: false, proxyProtocol: false, healthCheck: "HTTP" },
    healthyStatus: 200,
    checkIntervalMs: 30_000,
  },
  attachedAt: NOW,
  version: NOW + 2,
  claim: "shop/web",
  cluster: "edge",
  service: "web",
  appGroupArn: "arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/web/b",
  tls: false,
  holdMs: 55_000,
  idleTimeoutMs: 60_000,
  wakeMs: 90_000,
  sleepStartedAt: NOW,
  selfWakeNotBefore: undefined,
  spill: [{ spoke: "paris", origin: "https://paris.example.com" }],
  surgePerMinute: 0,
  probes: [{ path: "/health", requestsPerMinute: 0.5 }],
};

/** A small record that `version` tells apart. */
export function record(version) {
  return { kind: "edge", spoke: "dublin", registered: "", loadBalancers: [], schedule: { requeueAt: version } };
}

/** Has what a database might bend: null, undefined, fractions, and empty text, lists and maps. */
export const sleepingClaim = recordSchema.parse({
  kind: "claim",
  claim: claimSchema.parse({
    apiVersion: "ebb.dev/v1alpha1",
    kind: "CapacityClaim",
    metadata: { name: "web", namespace: "shop", creationTimestamp: null },
    spec: { spokes: [{ name: "dublin", cluster: "edge", service: "web" }] },
  }),
  reportedAt: NOW,
  deleted: false,
  spokes: [
    {
      name: "dublin",
      cluster: "edge",
      service: "web",
      cycle: {
        phase: "Asleep",
        since: NOW,
        sleep: { startedAt: NOW, cover: undefined, revision: "" },
        stop: { is: "requested", at: NOW, saved: { desiredCount: 2, hosts: {} } },
      },
      pendingWrites: {},
      why: { reason: "TagMissing", message: "Tag “web”." },
      warnings: [],
      lastDemandAt: NOW - 0.5,
      routes: [route],
    },
  ],
  indexes: [],
  schedule: { requeueAt: NOW },
});

export function entry(lease, at, message, claim = "shop/web") {
  return {
    claim,
    time: isoTime(at),
    spoke: "dublin",
    event: "PhaseChanged",
    from: "Awake",
    to: "Diverting",
    reason: "TagMissing",
    message,
    evidence: { requests: 0, window: "30m", complete: true },
    actions: ["Add the waker's rule"],
    trigger: "sweep",
    fence: lease.fence,
  };
}
