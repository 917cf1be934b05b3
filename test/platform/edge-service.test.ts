import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { edgeService } from "../../shared/platform/kinds/edge-service/kind.ts";
import { choosePriority, priorityOf } from "../../shared/platform/kinds/edge-service/routing.ts";
import { published, secret, settle, visible } from "./hub.ts";
import {
  BOTH,
  containerOf,
  DATABASE,
  environment,
  FILES,
  fieldsOf,
  hub,
  isolatedWith,
  refusal,
  service,
  spokes,
} from "./service-support.ts";
import { converge, hasCrds, ofKind, renderOnce } from "./support.ts";

function failingWith(observed, message) {
  const conditions = [{ type: "Synced", status: "False", message }];
  return { ...observed, object: { ...observed.object, status: { conditions } } };
}

describe("rule priorities", () => {
  const rule = (priority) => ({ spec: { forProvider: { priority } } });

  it("never collide, stay out of ebb's ranges, and leave one of them ahead", () => {
    // Only 40 numbers are left, so that services meet.
    const reserved = [
      { from: 5, to: 99 },
      { from: 120, to: 49_980 },
    ];
    const property = fc.property(fc.uniqueArray(fc.string(), { minLength: 41, maxLength: 41 }), (seeds) => {
      const others = [];
      for (const seed of seeds) others.push(rule(choosePriority({ seed, own: undefined, others, reserved })));
      const free = Array.from({ length: 20 }, (_, index) => [100 + index, 49_981 + index]).flat();
      expect(new Set(others.map(priorityOf))).toEqual(new Set([...free, Number.NaN]));
    });
    fc.assert(property, { seed: 5, numRuns: 5 });
  });

  it("stay put, unless AWS says that this very number is taken", () => {
    const choose = (message) => {
      const own = failingWith({ object: rule(500) }, message).object;
      return choosePriority({ seed: "a", own, others: [rule(500), rule(501)], reserved: [{ from: 1, to: 99 }] });
    };
    expect(choose("Throttling")).toBe(500);
    expect(choose("PriorityInUse: Priority '499' is currently in use")).toBe(500);
    expect(choose("PriorityInUse: Priority '500' is currently in use")).toBe(502);
  });
});

describe.skipIf(!hasCrds)("an EdgeService", () => {
  it("avoids the priority of another namespace's rule", () => {
    const objects = hub();
    const [alone] = fieldsOf(converge(edgeService, service(), { objects }), "LBListenerRule");
    const [theirs] = ofKind(
      converge(edgeService, service({ host: "b.example.com" }, "b", "bank"), { objects }),
      "LBListenerRule",
    );
    theirs.spec.forProvider.priority = alone.priority;
    const [beside] = fieldsOf(converge(edgeService, service(), { objects: [...objects, theirs] }), "LBListenerRule");
    expect(beside.priority).not.toBe(alone.priority);
  });

  it("cannot take another namespace's host from a different spoke", () => {
    const objects = hub();
    const rules = ofKind(converge(edgeService, service(), { objects }), "LBListenerRule");
    const thief = service({ spokes: [{ name: "us-east-1" }] }, "web", "bank");
    expect(refusal(thief, [...objects, ...rules])).toContain(
      'belongs to a service in the namespace shop, in "eu-west-1"',
    );
  });

  it("cannot take the name by which a spoke is spilled to", () => {
    const object = service({ host: "us-east-1.origin.example.com" });
    expect(refusal(object, hub({ "us-east-1": { originHosts: ["us-east-1.origin.example.com"] } }))).toContain(
      "is where requests spill to",
    );
  });

  it.each(["10.200.0.0/24", "10.200.0.9/32", "0.0.0.0/0"])("cannot open %s to another namespace's database", (cidr) => {
    const objects = hub({}, environment(DATABASE), service({ environment: "data" }));
    const neighbour = (port) => service({ host: "b.example.com", egress: [{ cidr, port }] }, "b", "bank");
    expect(refusal(neighbour(5432), objects)).toMatch(/^spec.egress.0.cidr: .*another namespace/);
    expect(fieldsOf(converge(edgeService, neighbour(443), { objects }), "SecurityGroupEgressRule")).toHaveLength(1);
  });

  it("pulls from each isolated spoke's own region", () => {
    const image = "222222222222.dkr.ecr.eu-west-1.amazonaws.com/web:1";
    const result = converge(edgeService, service({ image, spokes: BOTH }), { objects: hub() });
    const images = fieldsOf(result, "TaskDefinition").map((each) => JSON.parse(each.containerDefinitions)[0].image);
    expect(images.sort()).toEqual([image, image.replace("eu-west-1", "us-east-1")]);
    expect(JSON.stringify(fieldsOf(result, "RolePolicy"))).toContain("ecr:us-east-1:222222222222:repository/web");
  });

  it("is refused where its tasks could not reach what they need to start", () => {
    const facts = isolatedWith({ endpoints: ["ecr.api", "ecr.dkr", "logs"] });
    expect(refusal(service(), hub({ "eu-west-1": facts }))).toContain(
      "Add ecs-agent, ecs-telemetry to its network.endpoints",
    );
  });

  it("cannot take another service's host, and the holder is not disturbed", () => {
    const objects = hub();
    const [holder, late] = [
      ["web", "shop", "01"],
      ["web", "bank", "02"],
    ].map(([name, namespace, month]) => {
      const result = converge(edgeService, service({}, name, namespace), { objects });
      result.observed["eu-west-1/rule"].object.metadata.creationTimestamp = `2026-${month}-01T00:00:00Z`;
      return result;
    });
    const all = [...objects, ...visible(holder), ...visible(late)];
    expect(refusal(late.composite, all)).toMatch(/^spec.host: .* namespace shop/);
    expect(refusal(late.composite, all, late.observed)).toMatch(/^spec.host: /);
    expect(renderOnce(edgeService, holder.composite, holder.observed, all).outcome).toBe("rendered");
  });

  it.each([
    [{ spokes: [{ name: "mars" }] }, {}, /^spec.spokes.0.name: .*Choose from eu-west-1, us-east-1/],
    [{}, { namespaces: ["bank"] }, /^spec.spokes.0.name: the namespace shop may not/],
    [{}, { loadBalancers: [] }, /^spec.spokes.0.name: .*no public load balancer/],
    [{ host: "notexample.com" }, {}, /^spec.host: .*Choose a name in example.com/],
    [{}, { zones: [{ name: "example.com", id: "Z", providerConfig: "a", namespaces: ["bank"] }] }, /^spec.host: /],
    [{ port: 443 }, {}, /^spec.port: .*Use 80 or 1024 to 65535/],
    [{ pool: "gpu" }, {}, /^spec.pool: /],
    [{ spokes: BOTH }, { region: "us-east-1" }, /^spec.spokes.1.name: .*shares us-east-1/],
    [
      { spokes: [{ name: "eu-west-1", spillTo: ["us-east-1"] }, BOTH[1]] },
      { residency: "eu" },
      /^spec.spokes.0.spillTo: /,
    ],
    [{ spokes: [{ name: "eu-west-1", spillTo: ["us-east-1"] }] }, {}, /^spec.spokes.0.spillTo.0: /],
    [{ ownClaim: false, capacity: { mode: "Enforce" } }, {}, /^spec.capacity: has no effect/],
    [{ capacity: { minWarmSpokes: 2 } }, {}, /^spec.capacity.minWarmSpokes: /],
    [{ env: { A: "1" }, secrets: { A: { name: "s", key: "k" } } }, {}, /^spec.secrets.A: is also in spec.env/],
  ])("is refused with %j where the spoke has %j", (spec, facts, expected) => {
    expect(refusal(service(spec), hub({ "eu-west-1": facts }))).toMatch(expected);
  });

  it.each([
    ["web.example.com", "/edge/"],
    ["web.dev.example.com", "/second/"],
    ["example.com", 'spec.host: no certificate in "eu-west-1" covers'],
    ["a.b.dev.example.com", "Choose a name like *.example.com or web.dev.example.com"],
  ])("serves %s only where a certificate covers it", (host, expected) => {
    const [edge] = published()[1].data.loadBalancers;
    const loadBalancers = [
      { ...edge, hostNames: ["*.example.com"] },
      {
        ...edge,
        listenerArn: "arn:aws:elasticloadbalancing:::listener/app/second/1/2",
        hostNames: ["web.dev.example.com"],
      },
    ];
    const [object, objects] = [service({ host }), hub({ "eu-west-1": { loadBalancers } })];
    const outcome = expected.startsWith("/")
      ? fieldsOf(converge(edgeService, object, { objects }), "LBListenerRule")[0].listenerArn
      : refusal(object, objects);
    expect(outcome).toContain(expected);
  });

  it("is refused when its spoke has moved to another account", () => {
    const { observed } = converge(edgeService, service(), { objects: hub() });
    expect(refusal(service(), hub({ "eu-west-1": { providerConfig: "aws-other" } }), observed)).toContain(
      "Change ebb.yaml back",
    );
  });

  it("waits for its Spoke, and says so", () => {
    expect(() => converge(edgeService, service(), { objects: published() })).toThrow("the Spoke eu-west-1");
  });

  it("admits the waker and the load balancer, and goes only where its allow-list says, in an existing VPC", () => {
    const objects = hub({ "eu-west-1": { isolation: undefined } });
    const egress = [{ cidr: "10.9.0.0/24", port: 6379 }];
    const result = converge(edgeService, service({ internal: true, egress, port: 3000 }), { objects });
    expect(fieldsOf(result, "SecurityGroupIngressRule")).toMatchObject([
      { referencedSecurityGroupId: "sg-inside-eu-west-1", fromPort: 3000 },
      { referencedSecurityGroupId: "sg-waker-eu-west-1", fromPort: 3000 },
    ]);
    expect(fieldsOf(result, "SecurityGroupEgressRule")).toMatchObject([{ cidrIpv4: "10.9.0.0/24", toPort: 6379 }]);
    expect(fieldsOf(result, "LBListenerRule")[0].listenerArn).toContain("/inside/");
  });

  it("joins the group that the waker may reach, in a VPC that ebb created", () => {
    const [{ networkConfiguration }] = fieldsOf(converge(edgeService, service(), { objects: hub() }), "Service");
    expect(networkConfiguration.securityGroups).toContain("sg-tasks-eu-west-1");
  });

  it("removes one spoke's resources, and no other's, when it is taken out", () => {
    const objects = hub();
    const { observed } = converge(edgeService, service({ spokes: BOTH }), { objects });
    const { resources } = renderOnce(edgeService, service(), observed, objects);
    expect(Object.keys(resources)).toEqual(Object.keys(observed).filter((key) => !key.startsWith("us-east-1/")));
  });

  it("passes the Adaptive policy to its claim", () => {
    const sleep = { policy: "Adaptive", coldStartCost: "2h" };
    const objects = hub();
    const { observed } = converge(edgeService, service(), { objects });
    const rendering = renderOnce(edgeService, service({ capacity: { sleep } }), observed, objects);
    expect(ofKind(rendering, "CapacityClaim")[0].spec.sleep).toMatchObject(sleep);
  });

  it("pauses its claim even while its service is failing", () => {
    const objects = hub();
    const { observed } = converge(edgeService, service(), { objects });
    observed["eu-west-1/service"] = failingWith(observed["eu-west-1/service"], "Throttling");
    const rendering = renderOnce(edgeService, service({ capacity: { mode: "Paused" } }), observed, objects);
    expect(ofKind(rendering, "CapacityClaim")[0].spec.mode).toBe("Paused");
    expect(rendering.progress).toMatchObject({
      reason: "ProviderError",
      message: expect.stringContaining("Throttling"),
    });
  });

  describe("with secrets", () => {
    const object = service({ secrets: { KEY: { name: "payments", key: "api-key" } } });
    const withValue = (value) => [...hub(), secret("payments", { "api-key": value })];

    it("gives tasks a version in Secrets Manager, and puts the value in no managed resource", () => {
      const result = converge(edgeService, object, { objects: withValue("hunter2") });
      const { arn } = result.observed["eu-west-1/secret"].object.status.atProvider;
      expect(containerOf(result).secrets).toEqual([
        { name: "KEY", valueFrom: expect.stringContaining(`${arn}:KEY::version`) },
      ]);
      expect(fieldsOf(result, "RolePolicy")[0].policy).toContain(arn);
      expect(JSON.stringify(result.resources)).not.toContain("hunter2");
      expect(atob(result.resources[Object.keys(result.resources)[0]].object.data.json)).toBe('{"KEY":"hunter2"}');
    });

    it("deploys a new value, and then clears the old one away", () => {
      const before = converge(edgeService, object, { objects: withValue("one") });
      const after = converge(edgeService, object, { objects: withValue("two"), observed: before.observed });
      expect(Object.keys(after.rounds[0].resources)).toEqual(expect.arrayContaining(Object.keys(before.resources)));
      expect(fieldsOf(after, "Service")[0].taskDefinition).not.toBe(fieldsOf(before, "Service")[0].taskDefinition);
      expect(Object.keys(after.resources)).toHaveLength(Object.keys(before.resources).length);
    });

    it("leaves the old tasks their copy, and the right to read it, when the last secret is removed", () => {
      const before = converge(edgeService, object, { objects: withValue("one") });
      const after = converge(edgeService, service(), { objects: hub(), observed: before.observed });
      expect(containerOf(after).secrets).toBeUndefined();
      for (const round of after.rounds) {
        for (const kind of ["Secret", "RolePolicy"]) expect(fieldsOf(round, kind)).toEqual(fieldsOf(before, kind));
      }
      expect(ofKind(before, "SecretVersion")[0].spec.managementPolicies).not.toContain("Delete");
      expect(JSON.stringify(after.resources)).not.toContain(btoa('{"KEY":"one"}'));
    });

    it("changes nothing while the Secret is missing, and refuses a key that it lacks", () => {
      const { observed } = converge(edgeService, object, { objects: withValue("one") });
      const { resources, progress } = renderOnce(edgeService, object, observed, hub());
      expect(Object.keys(resources).sort()).toEqual(Object.keys(observed).sort());
      expect(progress.message).toContain("the Secret payments");
      expect(refusal(object, [...hub(), secret("payments", { other: "x" })])).toMatch(/^spec.secrets.KEY.key: /);
    });
  });

  describe("with an environment", () => {
    const using = (spec) => service({ environment: "data", ...spec });

    it("may use exactly its bucket and its queue", () => {
      const [data, web] = settle([...spokes(), environment(FILES), using()]).slice(2);
      const { Statement } = JSON.parse(web.resources["eu-west-1/environment/policy"].object.spec.forProvider.policy);
      const { bucketArn, queueArn } = data.status.aws;
      expect(Statement.flatMap(({ Resource }) => Resource)).toEqual([bucketArn, `${bucketArn}/*`, queueArn]);
      expect(containerOf(web).secrets.map(({ name }) => name)).toContain("QUEUE_SEND_TO");
    });

    it("reaches the database from each spoke, over one peering however many services use it", () => {
      const second = service({ environment: "data", host: "second.example.com" }, "second");
      const [data, web] = settle([...spokes(), environment(DATABASE), using({ spokes: BOTH }), second]).slice(2);
      expect(fieldsOf(data, "VPCPeeringConnection").map(({ peerVpcId }) => peerVpcId)).toEqual([
        "vpc-eu-west-1",
        "vpc-us-east-1",
      ]);
      expect(fieldsOf(data, "Route").slice(2)).toMatchObject([
        { region: "us-east-1", routeTableId: "rtb-us-east-1", destinationCidrBlock: DATABASE.cidr },
        { region: "eu-west-1", routeTableId: data.status.aws.routeTableId, destinationCidrBlock: "10.2.0.0/16" },
      ]);
      expect(fieldsOf(data, "SecurityGroupIngressRule").map(({ cidrIpv4 }) => cidrIpv4)).toEqual([
        "10.1.0.0/16",
        "10.2.0.0/16",
      ]);
      expect(fieldsOf(web, "SecurityGroupEgressRule")[1]).toMatchObject({ cidrIpv4: DATABASE.cidr, toPort: 5432 });
      expect(containerOf(web).secrets.map(({ name }) => name)).toContain("DATABASE_PASSWORD");
    });

    it("keeps it from being deleted, until the service stops naming it", () => {
      const web = settle([...spokes(), environment(DATABASE), using()]).at(-1);
      const held = (result) => ofKind(result, "Usage").filter(({ spec }) => spec.of.kind === "ApplicationEnvironment");
      const [{ spec }] = held(web);
      expect(spec.of.resourceRef.name).toBe("data");
      const after = converge(edgeService, service(), web);
      expect(held(after)).toEqual([]);
      expect(ofKind(after, spec.by.kind)).toEqual([]);
    });

    it("keeps every policy, the secrets' copy and the way to the database until its tasks are gone", () => {
      const web = settle([...spokes(), environment({ ...FILES, ...DATABASE }), using()]).at(-1);
      const held = ofKind(web, "Usage").flatMap(({ spec }) =>
        spec.by.kind === "Service" ? spec.of.resourceRef.name : [],
      );
      const needed = ["RolePolicy", "Secret", "SecurityGroupEgressRule"]
        .flatMap((kind) => ofKind(web, kind))
        .flatMap(({ metadata, spec }) => (spec ? metadata.name : []));
      expect(needed).toHaveLength(4);
      expect(held).toEqual(expect.arrayContaining(needed));
    });

    it("keeps its access when the environment cannot be read", () => {
      const web = settle([...spokes(), environment({ ...FILES, ...DATABASE }), using()]).at(-1);
      const { resources } = renderOnce(edgeService, using(), web.observed, hub());
      expect(Object.keys(resources).sort()).toEqual(Object.keys(web.observed).sort());
    });

    it.each([
      [{ ...FILES, cloud: "gcp", region: "europe-west1" }, {}, "is on gcp"],
      [FILES, { account: "333333333333" }, "another account"],
      [{ ...FILES, region: "us-east-1" }, {}, "only in eu-west-1"],
      [
        FILES,
        isolatedWith({ endpoints: ["ecr.api", "ecr.dkr", "ecs-agent", "ecs-telemetry", "logs", "secretsmanager"] }),
        "Add sqs",
      ],
      [DATABASE, { isolation: undefined }, "did not create the VPC"],
      [DATABASE, isolatedWith({ cidr: "10.200.0.0/16" }), "is in use"],
    ])("is refused %j, which it could not reach from %j", (spec, facts, message) => {
      expect(refusal(using(), hub({ "eu-west-1": facts }, environment(spec)))).toMatch(
        new RegExp(`^spec.environment: .*${message}`),
      );
    });

    it("is refused one whose addresses the spoke already routes to another", () => {
      const first = service({ environment: "first", host: "first.example.com" }, "first");
      expect(refusal(using(), hub({}, environment(DATABASE, "first"), first, environment(DATABASE)))).toContain(
        "is in use",
      );
    });
  });
});
