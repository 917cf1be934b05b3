import { isDeepStrictEqual } from "node:util";
import { API_VERSION, type ClaimSpec } from "../../../api/claim.ts";
import { digest } from "../../../api/names.ts";
import { claimSchema } from "../../../claim/schema.ts";
import { check } from "../../../input/schema-messages.ts";
import { AWS } from "../../aws.ts";
import type { Composed } from "../../composed.ts";
import { Refusal } from "../../errors.ts";
import type { Composite, Kind, Selector } from "../../kind.ts";
import { byLabels, byName } from "../../kind.ts";
import { resourceType, SECRET } from "../../objects.ts";
import { SPOKE_FACTS, SPOKE_LABEL, SPOKE_NAMESPACE } from "../../spoke-facts.ts";
import { connectionSecretName } from "../application-environment/parts.ts";
import { clusterName } from "../spoke/schema.ts";
import { addEnvironmentAccess, ENVIRONMENT } from "./environment-access.ts";
import { addFirewall } from "./firewall.ts";
import { addRecord, addRouting, HOST_LABEL } from "./routing.ts";
import { type EdgeServiceSpec, type EdgeServiceStatus, edgeServiceSpec, edgeServiceStatus } from "./schema.ts";
import { addBundle, type Bundle } from "./secrets.ts";
import { addAutoscaling, addService } from "./service.ts";
import { type ServiceComposer, type Site, sitesOf } from "./site.ts";
import { addTask, checkRepository, serviceName } from "./task.ts";

const CLAIM = resourceType(API_VERSION, "CapacityClaim", "capacityclaims");

function claimSpecOf(composer: ServiceComposer): ClaimSpec {
  const { name, namespace, spec } = composer;
  const service = serviceName({ composer });
  const spokes = spec.spokes.map((spoke) => ({ ...spoke, cluster: clusterName(spoke.name), service }));
  const claim = { apiVersion: CLAIM.apiVersion, kind: CLAIM.kind, metadata: { name, namespace } };
  const result = check(claimSchema, { ...claim, spec: { ...spec.capacity, spokes } });
  if ("value" in result) return result.value.spec;
  const { path = [], message = "" } = result.problems[0] ?? {};
  const field = path.map(String).join(".");
  throw new Refusal(field.replace(/^spec\.(?!spokes)/, "spec.capacity."), message);
}

/** The claim has the service's name, so that `dependsOn` can name other services. */
function addClaim(composer: ServiceComposer, services: Composed[]): void {
  if (composer.spec.ownClaim === false) {
    if (isDeepStrictEqual(composer.spec.capacity, edgeServiceSpec.shape.capacity.parse({}))) return;
    throw new Refusal("spec.capacity", "has no effect with ownClaim: false. Move it to the set's template.");
  }
  const spec = claimSpecOf(composer);
  // Only its creation waits. A later change, such as pausing it, must get through whatever state a service is in.
  const exists = "claim" in composer.inputs.observed;
  const build = (): { spec: ClaimSpec } => {
    if (!exists) for (const service of services) service.awaitReady();
    return { spec };
  };
  composer.add("claim", CLAIM, build, { name: composer.name });
}

function requires({ spec, namespace }: Composite<EdgeServiceSpec>): Record<string, Selector> {
  const { host, secrets, environment, egress } = spec;
  const selectors: Record<string, Selector> = {
    spokes: SPOKE_FACTS,
    // This spans spokes, since their records share one DNS name.
    host: byLabels(AWS.listenerRule, { [HOST_LABEL]: digest(host) }),
  };
  const secretNames = Object.values(secrets).map(({ name }) => name);
  if (environment) {
    selectors.environment = byName(ENVIRONMENT, environment, namespace);
    secretNames.push(connectionSecretName(environment));
  }
  for (const name of secretNames) selectors[`secret:${name}`] = byName(SECRET, name, namespace);
  for (const { name } of spec.spokes) {
    const inSpoke = { [SPOKE_LABEL]: name };
    // This spans namespaces, since they share the listener.
    selectors[`${name}/rules`] = byLabels(AWS.listenerRule, inSpoke);
    selectors[`${name}/pools`] = byLabels(AWS.clusterProviders, inSpoke, SPOKE_NAMESPACE);
    if (environment || egress) selectors[`${name}/routes`] = byLabels(AWS.route, inSpoke);
  }
  return selectors;
}

function addSite(site: Site, bundle: Bundle | undefined): { service: Composed; record: Composed } {
  const firewall = addFirewall(site);
  const routing = addRouting(site);
  const task = addTask(site, bundle);
  const access = addEnvironmentAccess(site, task.role, firewall);
  const service = addService(site, task, routing, firewall);
  // Tasks that are draining still serve, call AWS and write their logs.
  for (const needed of [routing.rule, ...task.needs, ...access]) site.composer.usage({ by: service, of: needed });
  addAutoscaling(site, service, routing.targetGroup);
  return { service, record: addRecord(site, service) };
}

function compose(composer: ServiceComposer): EdgeServiceStatus {
  const sites = sitesOf(composer);
  checkRepository(composer);
  const bundle = addBundle(composer);
  const added = sites.map((site) => addSite(site, bundle));
  addClaim(
    composer,
    added.map(({ service }) => service),
  );
  return { url: added.some(({ record }) => record.ready) ? `https://${composer.spec.host}` : undefined };
}

export const edgeService: Kind<EdgeServiceSpec, EdgeServiceStatus> = {
  kind: "EdgeService",
  plural: "edgeservices",
  description: "An HTTP service on ECS, in one or more spokes, that sleeps where it is idle.",
  audience: "developer",
  spec: edgeServiceSpec,
  status: edgeServiceStatus,
  columns: [{ name: "URL", type: "string", jsonPath: ".status.url" }],
  emits: [
    AWS.egressRule,
    AWS.endpoint,
    AWS.ingressRule,
    AWS.listenerRule,
    AWS.logGroup,
    AWS.record,
    AWS.role,
    AWS.rolePolicy,
    AWS.scalingPolicy,
    AWS.scalingTarget,
    AWS.secret,
    AWS.secretVersion,
    AWS.securityGroup,
    AWS.service,
    AWS.targetGroup,
    AWS.taskDefinition,
    CLAIM,
    SECRET,
  ],
  requires,
  compose,
};
