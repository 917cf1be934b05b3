import type { Rule } from "../../sim/safety/violation.ts";

/** An edit to the source that takes one guard away. The simulation must catch it as a breach of `rule`. */
export interface Mutation {
  name: string;
  rule: Rule;
  file: string;
  find: string;
  replace: string;
}

const SEND = "transport.send(to, request, this.#answerBy - clock.now())";
const WAKER_SEND = { file: "shared/waker/deadline.ts", find: `return ${SEND};` };
const EMPTIED = "sent.response ? { ...sent, response: { ...sent.response, body: Buffer.alloc(0) } } : sent";

export const MUTATIONS: Mutation[] = [
  {
    name: "no wait for the rule to settle",
    rule: 2,
    file: "shared/cycle/cycle.ts",
    find: "settledAt = since + settleMs(service)",
    replace: "settledAt = since",
  },
  {
    name: "the waker leaves before a target is healthy",
    rule: 2,
    file: "shared/targets/ecs-service/restore.ts",
    find: "(known(service.seen.healthy) ?? 0) > 0 && ",
    replace: "",
  },
  {
    name: "a wake overwrites the owner's count",
    rule: 4,
    file: "shared/targets/ecs-service/restore.ts",
    find: "restoreSteps(owed(service, restore), ecs,",
    replace: "restoreSteps(owed(service, restore), { ...ecs, desiredCount: 0 },",
  },
  {
    name: "an autoscaler's count of 0 is taken for a person's",
    rule: 2,
    file: "shared/targets/ecs-service/scaled-to-zero.ts",
    find: "scaling?.min !== 0",
    replace: "true",
  },
  {
    name: "a late event brings back an old claim",
    rule: 4,
    file: "shared/controllers/claim/claim-changes.ts",
    find: "if (record && !isNews(change, record)) continue;",
    replace: "",
  },
  {
    name: "no record of intent",
    rule: 5,
    file: "shared/controllers/claim/pass.ts",
    find: "if (notes.length > 0) await pass.commit(intent, notes);",
    replace: "",
  },
  {
    name: "no fencing number",
    rule: 6,
    file: "shared/store/memory-store.ts",
    find: "row?.fence !== lease.fence || row.held?.until !== lease.expiresAt || lease.expiresAt <= now",
    replace: "!row",
  },
  {
    name: "alarms are put again in every pass",
    rule: 7,
    file: "shared/controllers/claim/alarms.ts",
    find: "(alarm) => versionOf(",
    replace: "(alarm) => seen.discovery || versionOf(",
  },
  {
    name: "a pause does not wake",
    rule: 8,
    file: "shared/cycle/rules.ts",
    find: "  unmanaged,\n  // The claim has changed",
    replace: "  // The claim has changed",
  },
  {
    name: "a pause is lost with the table",
    rule: 8,
    file: "shared/store/overrides.ts",
    find: 'if (stored?.kind !== "overrides") return copy;',
    replace: 'if (stored?.kind !== "overrides") return undefined;',
  },
  {
    name: "scaling stays suspended",
    rule: 8,
    file: "shared/targets/ecs-service/scaling.ts",
    find: "current.suspended.scaleIn && suspended.scaleIn",
    replace: "current.suspended.scaleIn",
  },
  {
    name: "no restore record",
    rule: 9,
    file: "shared/targets/ecs-service/restore-record.ts",
    find: 'put(io, "saved", saved)',
    replace: "Promise.resolve()",
  },
  {
    name: "the waker sends every request twice and empties the answer",
    rule: 10,
    ...WAKER_SEND,
    replace: `await ${SEND}; const sent = await ${SEND}; return ${EMPTIED};`,
  },
  { name: "the waker sends every request twice", rule: 10, ...WAKER_SEND, replace: `await ${SEND}; return ${SEND};` },
  {
    name: "the waker empties the answer",
    rule: 10,
    ...WAKER_SEND,
    replace: `const sent = await ${SEND}; return ${EMPTIED};`,
  },
  {
    name: "the waker alters a body",
    rule: 10,
    file: "shared/waker/alb.ts",
    find: 'event.isBase64Encoded ? "base64" : "utf8"',
    replace: 'event.isBase64Encoded ? "base64" : "latin1"',
  },
  {
    name: "the waker never waits",
    rule: 10,
    file: "shared/waker/waker.ts",
    find: "(holdMs > 0 ?",
    replace: "(false ?",
  },
  {
    name: "the waker waits, but never finds a task",
    rule: 10,
    file: "shared/waker/waker.ts",
    find: "const TARGETS_TRIED = 2;",
    replace: "const TARGETS_TRIED = 0;",
  },
  {
    name: "the waker never spills",
    rule: 10,
    file: "shared/waker/waker.ts",
    find: "route.spill.length === 0 ||",
    replace: "true ||",
  },
  {
    name: "requests spill across residency zones",
    rule: 10,
    file: "shared/fronts/waker/spill-paths.ts",
    find: "!sameResidency(service.config, cover.config)",
    replace: "false",
  },
  {
    name: "a host that runs a job counts as empty",
    rule: 11,
    file: "shared/controllers/pool/prune.ts",
    find: "!host.busy && ",
    replace: "",
  },
  {
    name: "empty hosts go whatever their zone",
    rule: 11,
    file: "shared/controllers/pool/guards.ts",
    find: 'group.suspended.includes("AZRebalance")',
    replace: "true",
  },
];
