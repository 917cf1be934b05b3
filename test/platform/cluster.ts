import { setTimeout as sleep } from "node:timers/promises";
import { claimCrd, claimSetCrd } from "../../shared/claim/crd.ts";
import { compositeDefinition } from "../../shared/platform/definitions.ts";
import { groupOf } from "../../shared/platform/objects.ts";
import { startKube } from "../support/kube.ts";
import { program } from "../support/program.ts";
import { crdFile, hasCrds } from "./crds.ts";

export const hasCluster = hasCrds && program("kube-apiserver") !== undefined;

/** All that Crossplane keeps of an XRD's schema. It replaces whatever that says of `metadata`. */
function keptSchema({ description, properties: { spec, status }, "x-kubernetes-validations": rules }) {
  const metadata = { type: "object", properties: { name: { type: "string", maxLength: 63 } } };
  const properties = { metadata, spec, status };
  return { type: "object", description, required: ["spec"], properties, "x-kubernetes-validations": rules };
}

/** The CRD that Crossplane derives from an XRD, without Crossplane's own fields. */
export function crdFromDefinition(kind) {
  const { metadata, spec } = compositeDefinition(kind);
  const versions = spec.versions.map(({ referenceable, ...version }) => ({
    ...version,
    schema: { openAPIV3Schema: keptSchema(version.schema.openAPIV3Schema) },
    storage: referenceable,
    subresources: { status: {} },
  }));
  const { group, scope, names } = spec;
  const head = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata };
  return { ...head, spec: { group, scope, names, versions } };
}

/** A real API server with the CRDs of these types, of these composite kinds and of the claim. */
export async function startCluster({ types, kinds, namespaces }) {
  const kube = await startKube(program);
  try {
    const files = new Set(types.flatMap((type) => crdFile(type) ?? []));
    await kube.kubectl(["create", "--validate=false", ...[...files].flatMap((file) => ["-f", file])]);
    const own = [claimCrd(), claimSetCrd(), ...kinds.map(crdFromDefinition)];
    const homes = namespaces.map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } }));
    const input = JSON.stringify({ apiVersion: "v1", kind: "List", items: [...own, ...homes] });
    await kube.kubectl(["create", "--validate=false", "-f", "-"], { input });
  } catch (error) {
    await kube.stop();
    throw error;
  }
  return kube;
}

export function pathOf(object, plural) {
  const root = groupOf(object) ? "apis" : "api";
  const scope = object.metadata.namespace ? `/namespaces/${object.metadata.namespace}` : "";
  return `/${root}/${object.apiVersion}${scope}/${plural}/${object.metadata.name}`;
}

/** A forced server-side apply under strict validation, as Crossplane makes. Resolves to the refusal, if any. */
export async function apply(kube, object, plural, { dryRun = true, manager = "crossplane" } = {}) {
  const query = `fieldManager=${manager}&force=true&fieldValidation=Strict${dryRun ? "&dryRun=All" : ""}`;
  const headers = { "content-type": "application/apply-patch+yaml" };
  for (let tries = 1; ; tries++) {
    const { status, body } = await kube.request("PATCH", `${pathOf(object, plural)}?${query}`, object, headers);
    if (status < 300) return undefined;
    // A new CRD is served a moment after it is created.
    if (status !== 404 || tries === 100) return `${object.kind} ${object.metadata.name}: ${body.message ?? body}`;
    await sleep(200);
  }
}
