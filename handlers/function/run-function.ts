import {
  Ready,
  Resource,
  type ResourceSelector,
  type RunFunctionRequest,
  RunFunctionResponse,
  Severity,
  Status,
  Target,
} from "@crossplane-org/function-sdk-typescript";
import { toDotPath } from "zod/v4/core";
import { describeError } from "../../shared/api/errors.ts";
import { lastApplied } from "../../shared/platform/composer.ts";
import type { Selector } from "../../shared/platform/kind.ts";
import { findKind } from "../../shared/platform/kinds/index.ts";
import type { KubeObject, Observed } from "../../shared/platform/objects.ts";
import { type Rendered, type RenderInput, render } from "../../shared/platform/render.ts";

/** Crossplane calls again after this long. Nothing else tells it that a required resource has changed. */
const TTL_SECONDS = 60;

function mapValues<From, To>(record: Record<string, From>, convert: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, convert(value)]));
}

function objectIn({ resource }: Resource): KubeObject {
  return resource as KubeObject;
}

function observedIn(resource: Resource): Observed {
  return { object: objectIn(resource), connection: mapValues(resource.connectionDetails, String) };
}

function inputOf({ observed, requiredResources }: RunFunctionRequest): RenderInput {
  if (!observed?.composite?.resource) throw new Error("The request has no composite resource.");
  return {
    composite: objectIn(observed.composite),
    observed: mapValues(observed.resources, observedIn),
    required: mapValues(requiredResources, ({ items }) => items.map(objectIn)),
  };
}

function wireSelector({ match, ...scope }: Selector): ResourceSelector {
  return "name" in match ? { ...scope, matchName: match.name } : { ...scope, matchLabels: match };
}

function readiness(ready: boolean): Ready {
  return ready ? Ready.READY_TRUE : Ready.READY_FALSE;
}

function fatal(response: RunFunctionResponse, message: string): RunFunctionResponse {
  return { ...response, results: [{ severity: Severity.SEVERITY_FATAL, message, target: Target.TARGET_COMPOSITE }] };
}

function withRendered(response: RunFunctionResponse, { resources, status, progress }: Rendered): RunFunctionResponse {
  const available = progress.reason === "Available";
  const own = mapValues(resources, ({ object, ready }) =>
    Resource.fromPartial({ resource: object, ready: readiness(ready) }),
  );
  // Without this, a composite whose later stages are still withheld would count as ready.
  const composite = Resource.fromPartial({ resource: { status }, ready: readiness(available) });
  const truth = available ? Status.STATUS_CONDITION_TRUE : Status.STATUS_CONDITION_FALSE;
  return {
    ...response,
    desired: { composite, resources: { ...response.desired?.resources, ...own } },
    conditions: [{ type: "Provisioned", status: truth, ...progress, target: Target.TARGET_COMPOSITE }],
  };
}

function answer(request: RunFunctionRequest, blank: RunFunctionResponse): RunFunctionResponse {
  const input = inputOf(request);
  const kind = findKind(input.composite.kind);
  if (!kind) return fatal(blank, `kind: ${input.composite.kind} is not one of ebb's. Use another function for it.`);
  const rendering = render(kind, input);
  const resources = mapValues(rendering.selectors, wireSelector);
  const response = { ...blank, requirements: { resources, extraResources: {}, schemas: {} } };
  switch (rendering.outcome) {
    case "rendered":
      return withRendered(response, rendering);
    case "refused": {
      const lines = rendering.problems.map(({ path, message }) => `${toDotPath(path)}: ${message}`);
      return fatal(response, lines.join("\n"));
    }
    case "fetching":
      return holdObserved(response, input);
  }
}

/** Crossplane discards this answer and calls again. Should it ever not, nothing may be missing from it. */
function holdObserved(response: RunFunctionResponse, { observed }: RenderInput): RunFunctionResponse {
  const resources = mapValues(observed, ({ object }) => ({ object: lastApplied(object), ready: false }));
  const progress = { reason: "Waiting", message: "Waiting for Crossplane to fetch what the function reads." } as const;
  return withRendered(response, { outcome: "rendered", resources, status: {}, progress });
}

/** Never throws: a fault becomes a fatal result, on which Crossplane applies and deletes nothing. */
export function runFunction(request: RunFunctionRequest): RunFunctionResponse {
  const meta = { tag: request.meta?.tag ?? "", ttl: { seconds: TTL_SECONDS, nanos: 0 } };
  const blank = { ...RunFunctionResponse.create(), meta, desired: request.desired, context: request.context };
  try {
    return answer(request, blank);
  } catch (error) {
    return fatal(blank, `ebb's function failed, and changed nothing: ${describeError(error)}`);
  }
}
