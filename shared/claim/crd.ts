import * as z from "zod";
import { API_VERSION } from "../api/claim.ts";
import { clusterSetStatusSchema, clusterStatusSchema } from "../api/cluster-status.ts";
import { claimSchema } from "./schema.ts";
import { claimSetSchema } from "./set-schema.ts";

type JsonSchema = z.core.JSONSchema.BaseSchema;

const [group, version] = API_VERSION.split("/");
const ready = '.status.conditions[?(@.type=="Ready")]';

interface Definition {
  kind: string;
  description: string;
  schema: typeof claimSchema | typeof claimSetSchema;
  status: z.ZodType;
  /** Where its mode is, and the heading of its summary. */
  columns: { mode: string; summary: string };
}

const printerColumns = ({ mode, summary }: Definition["columns"]): object[] => [
  { name: "Mode", type: "string", jsonPath: mode },
  { name: "Ready", type: "string", jsonPath: `${ready}.status` },
  { name: "Reason", type: "string", jsonPath: `${ready}.reason` },
  { name: "Awake", type: "string", jsonPath: ".status.awake" },
  { name: summary, type: "string", jsonPath: ".status.summary" },
  { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
  { name: "Message", type: "string", jsonPath: `${ready}.message`, priority: 1 },
];

function fitToKubernetes(node: JsonSchema): void {
  // A CRD may not have this beside `properties`. The API server refuses or drops unknown fields by itself.
  if (node.properties) delete node.additionalProperties;
  if (node.format === "date-time") delete node.pattern;
  if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
}

export function openApi(schema: z.ZodType): JsonSchema {
  return z.toJSONSchema(schema, {
    target: "openapi-3.0",
    io: "input",
    override: ({ jsonSchema }) => fitToKubernetes(jsonSchema),
  });
}

function objectOpenApi({ description, schema, status }: Definition): JsonSchema {
  const { metadata, spec } = schema.shape;
  return {
    type: "object",
    description,
    required: ["spec"],
    properties: {
      apiVersion: { type: "string" },
      kind: { type: "string" },
      // The name is the only part of the metadata that a CRD may restrict.
      metadata: { type: "object", properties: { name: openApi(metadata.shape.name) } },
      spec: openApi(spec),
      status: openApi(status),
    },
    ...schema.meta(),
  };
}

function crdOf(definition: Definition): object {
  const { kind, columns } = definition;
  const singular = kind.toLowerCase();
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: {
      name: `${singular}s.${group}`,
      // Deleting the CRD would delete every claim, just as the bridge that releases them goes too.
      annotations: { "helm.sh/resource-policy": "keep" },
    },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural: `${singular}s`, singular, categories: ["ebb"] },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: printerColumns(columns),
          schema: { openAPIV3Schema: objectOpenApi(definition) },
        },
      ],
    },
  };
}

export function claimCrd(): object {
  return crdOf({
    kind: "CapacityClaim",
    description: "Lets ebb take an ECS service to zero in the spokes where it is idle, and wake it on demand.",
    schema: claimSchema,
    status: clusterStatusSchema,
    columns: { mode: ".spec.mode", summary: "Spokes" },
  });
}

export function claimSetCrd(): object {
  return crdOf({
    kind: "CapacityClaimSet",
    description: "Keeps a claim for every ECS service with some tags, and stops their databases, as they come and go.",
    schema: claimSetSchema,
    status: clusterSetStatusSchema,
    columns: { mode: ".spec.template.mode", summary: "Covers" },
  });
}
