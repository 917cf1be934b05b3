import type { CapacityClaim, ClaimSpoke } from "../api/claim.ts";
import type { SpokeConfig } from "../api/config.ts";
import { partitionOf } from "../api/names.ts";
import type { Reading } from "../api/observed.ts";
import type { Why } from "../api/reasons.ts";
import type { DnsCheckRecord } from "../api/state.ts";
import { attempt } from "../aws/attempt.ts";
import { type DistributionOrigin, listOrigins } from "../aws/distributions.ts";
import { describeRules } from "../aws/rules.ts";
import { describeScaling } from "../aws/scaling.ts";
import { describeService } from "../aws/services.ts";
import { discover } from "../controllers/claim/discover.ts";
import { instanceOf } from "../controllers/claim/instance.ts";
import { scanDns } from "../controllers/dns-check/pass.ts";
import { newlyClaimed } from "../cycle/cycle.ts";
import type { DecisionInput, ServiceInstance } from "../cycle/input.ts";
import { preflightFindings } from "../cycle/rules/set-up.ts";
import type { Installation, PersonApis } from "./installation.ts";
import { keepingReplies } from "./kept-replies.ts";

/** Reads one spoke's services as a pass of the control loop does, but as an auditor and without the tables. */
export class Inspector {
  readonly config: SpokeConfig;
  readonly apis: PersonApis;
  readonly #now: number;
  #dnsCheck: Promise<Reading<DnsCheckRecord>> | undefined;
  #origins: Promise<Reading<DistributionOrigin[]>> | undefined;

  constructor({ access, clock }: Installation, config: SpokeConfig) {
    const apis = access(config, "auditor");
    // Services share load balancers and policies, and ELB and IAM answer only a few calls a second.
    const [elb, iam] = [keepingReplies(apis.elb), keepingReplies(apis.iam)];
    // The clients of `ebb up` are made on demand, so spreading `apis` would lose them.
    this.apis = Object.create(apis, { elb: { value: elb }, iam: { value: iam } });
    this.config = config;
    this.#now = clock.now();
  }

  dnsCheck(): Promise<Reading<DnsCheckRecord>> {
    const record = {
      kind: "edge",
      spoke: this.config.name,
      registered: "",
      schedule: { requeueAt: this.#now },
    } as const;
    this.#dnsCheck ??= attempt(scanDns(this.apis, this.config).then((loadBalancers) => ({ ...record, loadBalancers })));
    return this.#dnsCheck;
  }

  /** GovCloud has no CloudFront. */
  cloudFrontOrigins(): Promise<Reading<DistributionOrigin[]>> {
    const absent = partitionOf(this.config.region) === "aws-us-gov";
    this.#origins ??= attempt(absent ? Promise.resolve([]) : listOrigins(this.apis.cloudFront));
    return this.#origins;
  }

  async inspect(claim: CapacityClaim, spec: ClaimSpoke): Promise<ServiceInstance> {
    const { apis, config } = this;
    const state = newlyClaimed(spec, this.#now);
    const [service, scaling] = await Promise.all([
      describeService(apis.ecs, spec),
      describeScaling(apis.appScaling, spec),
    ]);
    const discovery = await discover(
      instanceOf({ state, spec, config }),
      { apis, config, claim, state, service, scaling },
      this.#now,
    );
    const rules = (await Promise.all(discovery.listeners.map(({ arn }) => describeRules(apis.elb, arn)))).flat();
    const read = <Value>(value: Value): Reading<Value> => ({ ok: true, value });
    const seen = {
      service: read(service),
      scaling: read(scaling),
      rules: read(rules),
      dnsCheck: await this.dnsCheck(),
    };
    return instanceOf({ state: { ...state, discovery }, spec, config, seen });
  }
}

/** Everything in a service's set-up that would keep it awake. The control loop reports only the first of these. */
export function setUpProblems(service: ServiceInstance, input: DecisionInput): Why[] {
  const quota = service.front.quotaProblem(service);
  const all = [...preflightFindings(service, input), ...(quota ? [quota] : [])];
  return [...new Map(all.map((finding) => [finding.message, finding])).values()];
}
