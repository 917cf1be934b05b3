import cdk from "../../cdk.json" with { type: "json" };
import manifest from "../../package.json" with { type: "json" };
import type { Location } from "../../shared/api/names.ts";

export const APP_FILE = "ebb-app.mjs";

export function configText({ account, region }: Location): string {
  return `# Where ebb runs, and what it may manage. Every id and name below is an example: replace it with your own.
# node_modules/ebb/docs/reference/ebb-yaml.md describes every field. Check this file with: npx ebb validate ebb.yaml
version: 1

# The control plane: Lambda handlers, their tables, and the Kubernetes cluster that holds the claims.
hub:
  account: "${account}"
  region: ${region}
  # An EKS cluster that you have, in this account and region. ebb installs nothing in it.
  existingCluster:
    name: platform
  # Or remove existingCluster, and have ebb create one, with Argo CD and Crossplane:
  # cluster:
  #   admins: ["arn:aws:iam::${account}:role/platform-admin"]

operations:
  # Who is told when a wake fails, or ebb itself stops reporting.
  alarmEmails: []

# One entry for each account and region that has ECS services. Claims refer to a spoke by its name.
spokes:
  - name: ${region}
    account: "${account}"
    region: ${region}
    # The services' VPC, and private subnets for the waker: Fargate tasks that answer while a service sleeps.
    # Give one in each zone. They need a NAT gateway or VPC endpoints.
    vpc:
      id: vpc-0a1b2c3d
      subnets: [subnet-0a1b2c3d, subnet-1a2b3c4d]
      # Groups that your tasks already admit, so that the waker can reach them:
      # securityGroups: [sg-0a1b2c3d]
    # The Application and Network Load Balancers that may send requests to the waker, by name.
    # Tag a service's target group ebb.dev/join=true to let the waker join it. ebb doctor prints the commands.
    loadBalancers:
      - name: edge
        # Where other spokes send requests while they sleep:
        # origin: https://${region}.origin.example.com
    # Requests spill only between spokes with the same residency. By default that is the region.
    # residency: global
    # The namespaces whose claims may use this spoke. By default, all.
    # namespaces: [shop]
    # The waker runs only while a claim is enforced here. Each task costs about $7 a month. By default:
    # waker: { tasks: 2 }
    # Where the waker cannot join a target group, ebb copies its listener rule at a free priority. To confine that:
    # rulePriorities: [{ from: 1, to: 99 }, { from: 49000, to: 49099 }]
`;
}

export const APP = `import { App } from "aws-cdk-lib";
import { addStacks, InputError, loadConfig } from "ebb";

const app = new App();
try {
  // Every stack that ebb.yaml calls for. For stacks of your own, "ebb" also exports the constructs.
  addStacks(app, loadConfig(app.node.getContext("config")));
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  console.error(error.message);
  process.exit(1);
}
`;

function jsonFile(value: unknown): string {
  return `${JSON.stringify(value, undefined, 2)}\n`;
}

/** Includes the feature flags under which ebb's own stacks are tested. */
export const CDK_JSON = jsonFile({ app: `node ${APP_FILE}`, context: { ...cdk.context, config: "ebb.yaml" } });

export const GITIGNORE = "node_modules/\ncdk.out/\n";

/** Depends on ebb by its path, since the package named ebb on the npm registry is another project. */
export function packageJson(ebbFolder: string): string {
  return jsonFile({ private: true, dependencies: { ...manifest.peerDependencies, ebb: `file:${ebbFolder}` } });
}

export const NPMRC =
  "# Copies ebb in, where a link would bring a second copy of the CDK with it.\ninstall-links=true\n";
