// Whoever reaches the waker's ports gets round a load balancer's sign-in and the tasks' security groups. So the
// waker's group admits only the spoke's load balancers. Those that ebb did not create may be replaced or given other
// groups at any time, and a group cannot be deleted while a rule names it, so a look-up at deployment would not do.

import { WAKER_PORTS } from "../api/names.ts";
import type { Telemetry } from "../api/telemetry.ts";
import type { WakerApis } from "../aws/apis.ts";
import { listLoadBalancers } from "../aws/load-balancers.ts";
import { addIngressRule, ingressRules, loadBalancerAddresses, removeIngressRule } from "../aws/security-groups.ts";

/** The agent's own settings, never a caller's. */
export interface Ingress {
  groupId: string;
  vpcId: string;
  /** The names of the spoke's load balancers that ebb did not create. */
  loadBalancers: string[];
}

/** What the agent's schedule sends. */
export const UPDATE_INGRESS = { updateIngress: true } as const;

/** Tells the agent's rules from the stack's. */
const OWN_RULE = "ebb-agent: from the load balancer ";

type Apis = Pick<WakerApis, "elb" | "ec2">;

/** Each source, with the load balancer that it stands for. */
async function wantedSources({ elb, ec2 }: Apis, ingress: Ingress): Promise<Map<string, string>> {
  const wanted = new Map<string, string>();
  for (const { arn, name, vpcId, securityGroups } of await listLoadBalancers(elb)) {
    // No service behind one in another VPC can sleep.
    if (!ingress.loadBalancers.includes(name) || vpcId !== ingress.vpcId) continue;
    // A Network Load Balancer that was made without a group can never be given one.
    const addresses = securityGroups.length > 0 ? [] : await loadBalancerAddresses(ec2, arn);
    for (const source of [...securityGroups, ...addresses.map((address) => `${address}/32`)]) wanted.set(source, name);
  }
  return wanted;
}

/** Changes the waker's group alone. If a read fails, nothing changes. */
export async function updateIngress(apis: Apis, ingress: Ingress, telemetry: Telemetry): Promise<void> {
  const { groupId } = ingress;
  const [wanted, rules] = await Promise.all([wantedSources(apis, ingress), ingressRules(apis.ec2, groupId)]);
  const own = rules.filter(({ description }) => description.startsWith(OWN_RULE));
  // Removals come first, since a group has room for only so many rules.
  for (const rule of own.filter(({ source }) => !wanted.has(source))) {
    await removeIngressRule(apis.ec2, groupId, rule);
    telemetry.info("The waker no longer admits a source.", { source: rule.source });
  }
  for (const [source, loadBalancer] of wanted) {
    if (own.some((rule) => rule.source === source)) continue;
    await addIngressRule(apis.ec2, groupId, { source, description: OWN_RULE + loadBalancer }, WAKER_PORTS);
    telemetry.info("The waker admits a load balancer.", { loadBalancer, source });
  }
}
