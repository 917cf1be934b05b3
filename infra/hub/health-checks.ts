// The Lua scripts with which Argo CD judges the health of ebb's kinds.
import { KINDS } from "../../shared/platform/kinds/index.ts";

const IF_DELETED = `if obj.metadata.deletionTimestamp ~= nil then
  return { status = "Progressing", message = "Being deleted" }
end`;

const INDEX_CONDITIONS = `local conditions = {}
if obj.status ~= nil and obj.status.conditions ~= nil then
  for _, condition in ipairs(obj.status.conditions) do
    conditions[condition.type] = condition
  end
end`;

const CLAIM = `-- The health of a CapacityClaim or a CapacityClaimSet. One that is asleep on purpose is Ready, and so Healthy.
${IF_DELETED}

${INDEX_CONDITIONS}

local ready = conditions["Ready"]
if ready == nil or ready.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for the control plane" }
end
if ready.status == "True" then
  return { status = "Healthy", message = obj.status.summary or ready.message }
end
if ready.status == "False" then
  return { status = "Degraded", message = ready.message }
end
return { status = "Progressing", message = ready.message }
`;

const COMPOSITE = `-- The health of one of the platform kinds. A service that is asleep on purpose is Ready, and so Healthy.
${IF_DELETED}
if obj.metadata.annotations ~= nil and obj.metadata.annotations["crossplane.io/paused"] == "true" then
  return { status = "Suspended", message = "Crossplane is paused for it" }
end

${INDEX_CONDITIONS}

local synced = conditions["Synced"]
if synced == nil or synced.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for Crossplane" }
end
if synced.status == "False" then
  return { status = "Degraded", message = synced.message }
end

local provisioned = conditions["Provisioned"] or {}
if provisioned.reason == "ProviderError" or provisioned.reason == "CreationInterrupted" then
  return { status = "Degraded", message = provisioned.message }
end
if conditions["Ready"] ~= nil and conditions["Ready"].status == "True" then
  return { status = "Healthy", message = provisioned.message }
end
return { status = "Progressing", message = provisioned.message }
`;

// Argo CD gives an Application no health of its own, so sync waves would not wait for one.
const APPLICATION = `local health = obj.status and obj.status.health or {}
return { status = health.status or "Progressing", message = health.message or "" }`;

/** Entries for Argo CD's ConfigMap. */
export const HEALTH_CHECKS = {
  "resource.customizations.health.ebb.dev_CapacityClaim": CLAIM,
  "resource.customizations.health.ebb.dev_CapacityClaimSet": CLAIM,
  ...Object.fromEntries(KINDS.map(({ kind }) => [`resource.customizations.health.ebb.dev_${kind}`, COMPOSITE])),
  "resource.customizations.health.argoproj.io_Application": APPLICATION,
};
