import { hostname } from "node:os";
import { dirname } from "node:path";
import { KubeConfig } from "@kubernetes/client-node";
import * as z from "zod";
import type { ClaimOrSet } from "../../shared/api/claim-set.ts";
import { describeError } from "../../shared/api/errors.ts";
import { SECOND } from "../../shared/api/time.ts";
import { InputError, printable, problemsIn } from "../../shared/input/input-error.ts";
import { readText } from "../../shared/input/text-file.ts";
import { listClaims, writeFinalizers, writeStatus } from "../../shared/kubernetes/claims-api.ts";
import { type ClusterClaim, eventFor, FINALIZER, hasFinalizer, KINDS } from "../../shared/kubernetes/cluster-claim.ts";
import type { ControlPlane, Log } from "../../shared/kubernetes/context.ts";
import { hasCode, KubeApi } from "../../shared/kubernetes/kube-api.ts";
import { lead } from "../../shared/kubernetes/lead.ts";
import { LEASE_NAME, leasePath } from "../../shared/kubernetes/lease.ts";
import { BridgeMetrics } from "../../shared/kubernetes/metrics.ts";
import { DEFAULT_TIMING } from "../../shared/kubernetes/timing.ts";

// The table is in memory, so comparing is free, and it soon corrects what an earlier run left on the claims.
const TIMING = { ...DEFAULT_TIMING, compareEveryMs: 5 * SECOND, recheckMs: 2 * SECOND };
const USUAL_NAMESPACE = "ebb-system";
const CLEANING_ROUNDS = 4;

const leaseSchema = z.object({ metadata: z.object({ namespace: z.string() }) });

const log: Log = {
  info: () => undefined,
  warn: (message, fields) => void process.stderr.write(`${printable(`${message} ${JSON.stringify(fields)}`)}\n`),
};

function loadKubeconfig(file: string): KubeConfig {
  const [text, config] = [readText(file, 4), new KubeConfig()];
  try {
    config.loadFromString(text);
    config.makePathsAbsolute(dirname(file));
  } catch {
    // The parser's message would quote the file, and with it perhaps a credential.
    throw problemsIn(file, [{ message: "this is not a kubeconfig. Check it with kubectl config view." }]);
  }
  if (config.getCurrentCluster()) return config;
  throw problemsIn(file, [{ message: "it has no current context. Choose one with kubectl config use-context." }]);
}

function remedy(error: unknown): string {
  if (hasCode(error, 404)) return "the cluster lacks a CRD of ebb's. Apply infra/charts/ebb/templates/crd.yaml.";
  if (hasCode(error, 401, 403)) return `the cluster refused this user (${describeError(error)}). Use an administrator.`;
  return `the cluster cannot be reached (${describeError(error)}). Check that it is running.`;
}

/** Runs the bridge in this process, so that a real cluster's claims drive the simulator. */
export class LocalBridge {
  readonly #file: string;
  readonly #caller: { kube: KubeApi; signal: AbortSignal };

  constructor(file: string) {
    this.#file = file;
    const kube = new KubeApi(loadKubeconfig(file), TIMING.requestMs);
    this.#caller = { kube, signal: new AbortController().signal };
  }

  /** Checks that the cluster may be used, and returns the valid claims that it has now. */
  async open(): Promise<ClaimOrSet[]> {
    const [namespace, claims] = await Promise.all([this.#namespaceOfRealBridge(), this.#list()]).catch(
      (error: unknown) => {
        throw problemsIn(this.#file, [{ message: remedy(error) }]);
      },
    );
    // A simulated release would take the finalizer off a claim whose real services are asleep.
    if (namespace) {
      const message = `this cluster is the hub of a real control plane: it has the lease ${namespace}/${LEASE_NAME}. Use another cluster, or delete the lease if that bridge is gone for good.`;
      throw problemsIn(this.#file, [{ message }]);
    }
    return claims.flatMap((claim) => eventFor(claim) ?? []).flatMap(({ claim, deleted }) => (deleted ? [] : claim));
  }

  /** Runs the bridge until the signal, then takes its finalizers and statuses off the claims. */
  async run(controlPlane: ControlPlane, signal: AbortSignal): Promise<void> {
    const [{ kube }, identity, metrics] = [this.#caller, `ebb-up_${hostname()}`, new BridgeMetrics()];
    await lead({ kube, controlPlane, identity, timing: TIMING, metrics, log }, signal);
    try {
      await this.#cleanUp();
    } catch (error) {
      const cause = describeError(error);
      throw new InputError(`The claims keep the finalizer ${FINALIZER} (${cause}). Run ebb up again and stop it.`);
    }
  }

  async #list(): Promise<ClusterClaim[]> {
    return (await Promise.all(KINDS.map((kind) => listClaims(this.#caller, kind)))).flatMap(({ claims }) => claims);
  }

  async #namespaceOfRealBridge(): Promise<string | undefined> {
    const { kube, signal } = this.#caller;
    try {
      const query = { fieldSelector: `metadata.name=${LEASE_NAME}` };
      const reply = await kube.call({ verb: "get", path: "/apis/coordination.k8s.io/v1/leases", query }, signal);
      return z.object({ items: z.array(leaseSchema) }).parse(reply).items[0]?.metadata.namespace;
    } catch (error) {
      if (!hasCode(error, 403)) throw error;
      return leaseSchema.optional().parse(await kube.find(leasePath(USUAL_NAMESPACE), signal))?.metadata.namespace;
    }
  }

  /** The simulated services end with this process. A finalizer left behind would block the claim's deletion for ever. */
  async #cleanUp(): Promise<void> {
    if (await this.#namespaceOfRealBridge()) return;
    const marked = (claim: ClusterClaim): boolean => hasFinalizer(claim) || Object.keys(claim.status).length > 0;
    for (let round = 0; round < CLEANING_ROUNDS; round++) {
      const claims = (await this.#list()).filter(marked);
      if (claims.length === 0) return;
      for (const claim of claims) {
        const others = claim.metadata.finalizers.filter((name) => name !== FINALIZER);
        await (hasFinalizer(claim)
          ? writeFinalizers(this.#caller, claim, others)
          : writeStatus(this.#caller, claim, {}));
      }
    }
    throw new Error("something else keeps changing them");
  }
}
