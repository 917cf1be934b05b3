import { type CapacityClaim, claimId } from "../../api/claim.ts";
import { groupedBy } from "../../api/collections.ts";
import { admitsNamespace } from "../../api/config.ts";
import { describeError } from "../../api/errors.ts";
import { label } from "../../api/fields.ts";
import { TAGS } from "../../api/names.ts";
import { known } from "../../api/observed.ts";
import type { Why } from "../../api/reasons.ts";
import { serviceKey } from "../../api/state.ts";
import { decisionInputOf } from "../../controllers/claim/instance.ts";
import type { ServiceInstance } from "../../cycle/input.ts";
import { Inspector, setUpProblems } from "../inspector.ts";
import type { Installation } from "../installation.ts";
import { type OptIn, optInsFor } from "../opt-in.ts";
import { listRecords } from "../records.ts";
import { chosenSpokes } from "../selection.ts";
import { type FoundDatabase, findDatabases, withDatabases } from "./database-proposal.ts";
import { candidateNames, type Instance, listInstances, observeClaim, sameService, specOf, stem } from "./instances.ts";
import { type Namespace, type NamespaceMapping, namespaceOf } from "./namespaces.ts";
import { proposeSpill } from "./spill-proposal.ts";
import { proposeQueues, workNotes } from "./work-proposal.ts";

interface AdoptRequest {
  spokes: string[];
  mapping: NamespaceMapping;
  /** Claims that the control plane may not have heard of yet. */
  drafted: CapacityClaim[];
}

export interface Proposal {
  claim: CapacityClaim;
  namespaceFrom: string;
  optIns: OptIn[];
  /** What would keep it awake, apart from missing tags. */
  findings: (Why & { spoke: string })[];
  /** What to check before trusting the claim. */
  notes: string[];
}

interface Skipped {
  spoke: string;
  cluster: string;
  service: string;
  reason: "AlreadyClaimed" | "ClaimedElsewhere" | "CannotSleep" | "NamespaceNotAllowed" | "Unreadable";
  message: string;
}

export interface Adoption {
  proposals: Proposal[];
  skipped: Skipped[];
  unreachable: { spoke: string; error: string }[];
}

interface Candidate {
  instance: Instance;
  namespace: Namespace;
}

interface Examined extends Candidate {
  spoke: ServiceInstance;
  findings: Why[];
  databases: FoundDatabase[];
  optIns: OptIn[];
}

function skip({ spoke, cluster, service }: Instance, reason: Skipped["reason"], message: string): Skipped {
  return { spoke: spoke.name, cluster, service, reason, message };
}

/** Why a service cannot be in this namespace, or undefined if it can. */
function namespaceProblem({ spoke }: Instance, namespace: string): string | undefined {
  if (!label.safeParse(namespace).success)
    return `Its ${TAGS.namespace} tag is not a valid namespace. Correct the tag.`;
  if (admitsNamespace(spoke, namespace)) return undefined;
  return `The spoke admits ${spoke.namespaces?.join(", ") || "none"}, not ${namespace}. Choose one with --namespace.`;
}

/** Gives each instance of one service its namespace, unless a claim has the service or ebb.yaml refuses it. */
function admit(group: Instance[], holders: Map<string, string>, mapping: NamespaceMapping): (Candidate | Skipped)[] {
  const holderOf = (instance: Instance): string | undefined => holders.get(serviceKey(specOf(instance)));
  const sibling = group.map(holderOf).find(Boolean);
  const elsewhere = `${sibling} claims it in another region. Add this spoke to that claim.`;
  return group.map((instance) => {
    if (holderOf(instance)) return skip(instance, "AlreadyClaimed", `${holderOf(instance)} claims it.`);
    if (sibling) return skip(instance, "ClaimedElsewhere", elsewhere);
    const namespace = namespaceOf(instance, group, mapping);
    const problem = namespaceProblem(instance, namespace.name);
    return problem ? skip(instance, "NamespaceNotAllowed", problem) : { instance, namespace };
  });
}

async function examine(inspector: Inspector, candidate: Candidate, now: number): Promise<Examined | Skipped> {
  const { instance, namespace } = candidate;
  const draft = observeClaim(namespace.name, "draft", [specOf(instance)]);
  const spoke = await inspector.inspect(draft, specOf(instance));
  const findings = setUpProblems(spoke, decisionInputOf(draft, [spoke], now)).filter(
    ({ reason }) => reason !== "TagMissing",
  );
  // Its owner can make a worker of it by listing its queues.
  const mayBeWorker = findings.some(({ reason }) => reason === "HiddenWork");
  const unwakeable =
    spoke.state.discovery?.bindings.length === 0 && !mayBeWorker
      ? findings.findLast(({ reason }) => reason === "NoLoadBalancer")
      : undefined;
  const never = findings.find(({ reason }) => reason === "UnsupportedService") ?? unwakeable;
  if (!known(spoke.seen.service)) return skip(instance, "Unreadable", "It has just been deleted.");
  // Only the first sentence is kept, since the rest is advice for a service that is already claimed.
  if (never) return skip(instance, "CannotSleep", never.message.replace(/(?<=\.) .*/, ""));
  const databases = await findDatabases(inspector, spoke, namespace.name);
  return { ...candidate, spoke, findings, databases, optIns: await optInsFor(inspector, spoke, namespace.name) };
}

function propose(members: [Examined, ...Examined[]], taken: Set<string>, claimed: Set<string>, now: number): Proposal {
  const [{ instance, namespace }] = members;
  const names = candidateNames(instance);
  const name = String(names.find((each) => !taken.has(`${namespace.name}/${each}`)) ?? names.at(-1));
  taken.add(`${namespace.name}/${name}`);
  const specs = members.map((each) => specOf(each.instance));
  const spokes = members.map(({ spoke }) => spoke);
  const spill = proposeSpill(decisionInputOf(observeClaim(namespace.name, name, specs), spokes, now));
  const clusters = new Set(members.map((each) => stem(each.instance.cluster, each.instance.spoke)));
  const warning = clusters.size > 1 ? ["Its clusters have different names. Check that these are one service."] : [];
  const queues = proposeQueues(spokes);
  return {
    claim: observeClaim(namespace.name, name, spill.spokes, queues),
    namespaceFrom: namespace.from,
    optIns: members.flatMap(({ optIns }) => optIns),
    findings: members.flatMap(({ spoke, findings }) =>
      findings.map((finding) => ({ spoke: spoke.state.name, ...finding })),
    ),
    notes: [...warning, ...spill.notes, ...spokes.flatMap((spoke) => workNotes(spoke, queues, claimed))],
  };
}

/** Proposes an Observe claim for each service that has none. It changes nothing, and works before the hub's tables exist. */
export async function adopt(
  installation: Installation,
  request: AdoptRequest,
  progress: (text: string) => void,
): Promise<Adoption> {
  const now = installation.clock.now();
  const inspectors = chosenSpokes(await installation.config(), request.spokes).map(
    (spoke) => new Inspector(installation, spoke),
  );
  const records = (await listRecords(installation.store))?.records ?? [];
  const claims = [
    ...request.drafted,
    ...records.flatMap((record) => (record.kind === "claim" && !record.deleted ? [record.claim] : [])),
  ];
  const holders = new Map(
    claims.flatMap((claim) => claim.spec.spokes.map((spoke) => [serviceKey(spoke), claimId(claim)])),
  );

  const unreachable: Adoption["unreachable"] = [];
  const found = await Promise.all(
    inspectors.map((inspector) =>
      listInstances(inspector).catch((error: unknown) => {
        unreachable.push({ spoke: inspector.config.name, error: describeError(error) });
        return [];
      }),
    ),
  );
  const services = sameService(found.flat()).map((group) => admit(group, holders, request.mapping));

  const candidates = services.flat().filter((each) => "instance" in each);
  const results = new Map<Candidate, Examined | Skipped>();
  const examineSpoke = async (inspector: Inspector): Promise<void> => {
    const local = candidates.filter(({ instance }) => instance.spoke === inspector.config);
    if (local.length > 0) progress(`Looking at ${local.length} unclaimed in ${inspector.config.name}`);
    for (const candidate of local) {
      const unreadable = (error: unknown): Skipped => skip(candidate.instance, "Unreadable", describeError(error));
      results.set(candidate, await examine(inspector, candidate, now).catch(unreadable));
    }
  };
  await Promise.all(inspectors.map(examineSpoke));

  const examined = services.map((group) =>
    group.flatMap((each) => ("reason" in each ? each : (results.get(each) ?? []))),
  );
  const taken = new Set(claims.map(claimId));
  const proposed = examined.flat().flatMap((each) => ("instance" in each ? serviceKey(each.spoke.state) : []));
  const claimed = new Set([...holders.keys(), ...proposed]);
  const proposals = examined
    .map((group) => group.filter((each) => "instance" in each))
    .flatMap((members) => [...groupedBy(members, ({ namespace }) => namespace.name).values()])
    .map((members) =>
      withDatabases(
        propose(members, taken, claimed, now),
        members.flatMap(({ databases }) => databases),
      ),
    );
  return { proposals, skipped: examined.flat().filter((each) => "reason" in each), unreachable };
}
