import { type CelRule, celRules } from "../api/cel.ts";
import { API_VERSION } from "../api/claim.ts";
import { label } from "../api/fields.ts";
import { openApi } from "../claim/crd.ts";
import type { Kind } from "./kind.ts";
import { groupOf, type KubeObject, type ResourceType } from "./objects.ts";

export const FUNCTION_NAME = "function-ebb";

const [GROUP = "", VERSION] = API_VERSION.split("/");
const READ = ["get", "list", "watch"];
const WRITE = [...READ, "create", "update", "patch", "delete"];
const provisioned = '.status.conditions[?(@.type=="Provisioned")]';

function fullName({ plural }: Kind): string {
  return `${plural}.${GROUP}`;
}

/** Crossplane drops a pattern on `metadata.name`, but keeps the rules at a schema's root. */
function nameRule(): CelRule {
  const { pattern } = openApi(label) as { pattern: string };
  return {
    // Only on creation: an object that already has a bad name must still be able to lose its finalizers.
    rule: `oldSelf.hasValue() || self.metadata.name.matches('${pattern}')`,
    optionalOldSelf: true,
    message: "metadata.name is not a valid name. Use up to 63 lowercase letters, digits and hyphens.",
  };
}

function schemaOf({ description, spec, status }: Kind): object {
  return {
    type: "object",
    description,
    required: ["spec"],
    properties: { spec: openApi(spec), status: openApi(status) },
    ...celRules(nameRule()),
  };
}

export function compositeDefinition(definition: Kind): KubeObject {
  const { kind, plural, columns } = definition;
  const version = {
    name: VERSION,
    served: true,
    referenceable: true,
    additionalPrinterColumns: [
      ...columns,
      { name: "Reason", type: "string", jsonPath: `${provisioned}.reason` },
      { name: "Message", type: "string", jsonPath: `${provisioned}.message`, priority: 1 },
    ],
    schema: { openAPIV3Schema: schemaOf(definition) },
  };
  return {
    apiVersion: "apiextensions.crossplane.io/v2",
    kind: "CompositeResourceDefinition",
    metadata: { name: fullName(definition) },
    spec: {
      group: GROUP,
      scope: "Namespaced",
      names: { kind, plural, categories: ["ebb"] },
      // A tenant could otherwise choose a Composition without the guardrails.
      enforcedCompositionRef: { name: fullName(definition) },
      versions: [version],
    },
  };
}

function composition(definition: Kind): KubeObject {
  return {
    apiVersion: "apiextensions.crossplane.io/v1",
    kind: "Composition",
    metadata: { name: fullName(definition) },
    spec: {
      compositeTypeRef: { apiVersion: API_VERSION, kind: definition.kind },
      mode: "Pipeline",
      pipeline: [{ step: "render", functionRef: { name: FUNCTION_NAME } }],
    },
  };
}

function clusterRole(name: string, labels: Record<string, string>, resources: string[], verbs: string[]): KubeObject {
  return {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    metadata: { name, labels },
    rules: [{ apiGroups: [GROUP], resources, verbs }],
  };
}

/** Bind the first two in a namespace. Neither reaches a managed resource, which could name any ProviderConfig. */
function roles(kinds: Kind[]): KubeObject[] {
  const pluralsFor = (audience: Kind["audience"]): string[] =>
    kinds.filter((each) => each.audience === audience).map(({ plural }) => plural);
  const tenant = clusterRole("ebb-tenant", {}, pluralsFor("developer"), WRITE);
  const readClaims = { apiGroups: [GROUP], resources: ["capacityclaims", "capacityclaimsets"], verbs: READ };
  return [
    { ...tenant, rules: [tenant.rules, readClaims].flat() },
    clusterRole("ebb-platform", {}, [...pluralsFor("developer"), ...pluralsFor("platform")], WRITE),
    clusterRole("ebb-compose", { "rbac.crossplane.io/aggregate-to-crossplane": "true" }, ["capacityclaims"], WRITE),
  ];
}

export function platformApis(kinds: Kind[]): KubeObject[] {
  return [...kinds.map(compositeDefinition), ...kinds.map(composition), ...roles(kinds)];
}

/** The cloud of a provider's type, or else the provider's name. */
function providerOf(type: ResourceType): string | undefined {
  return /(\w+)\.m\.(?:upbound|crossplane)\.io$/.exec(groupOf(type))?.[1];
}

/** The managed resources that these kinds can emit, on these clouds. */
export function managedTypes(kinds: Kind[], clouds: string[]): ResourceType[] {
  const providers = [...clouds, "helm", "kubernetes"];
  const types = kinds
    .flatMap(({ emits }) => emits)
    .filter((type) => providers.includes(providerOf(type) ?? "") && !type.kind.endsWith("ProviderConfig"));
  return [...new Map(types.map((type) => [`${type.plural}.${groupOf(type)}`, type])).values()];
}

/** Each active kind costs the API server memory, and activation cannot be undone. */
export function activationPolicy(types: ResourceType[]): KubeObject {
  return {
    apiVersion: "apiextensions.crossplane.io/v1alpha1",
    kind: "ManagedResourceActivationPolicy",
    metadata: { name: "ebb" },
    spec: { activate: types.map((type) => `${type.plural}.${groupOf(type)}`).sort() },
  };
}
