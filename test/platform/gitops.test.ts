import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { MINUTE } from "../../shared/api/time.ts";
import { claimSetSchema } from "../../shared/claim/set-schema.ts";
import { loadConfig } from "../../shared/input/config-file.ts";
import { findKind } from "../../shared/platform/kinds/index.ts";
import { preview } from "../../shared/platform/preview/preview.ts";
import { configured } from "../../shared/platform/preview/stand-ins.ts";
import { program } from "../support/program.ts";
import { SetWorld } from "../support/set-world.ts";
import { applications, chartObjects, hubObjects } from "./gitops.ts";
import { published, settle } from "./hub.ts";
import { ACCOUNTS, hasCrds, ofKind, platformConfig } from "./support.ts";

describe.skipIf(!program("helm"))("the GitOps example", () => {
  const named = (name) => applications().find(({ metadata }) => metadata.name === name);
  const serviceOf = (name, ...flags) => chartObjects(named(name), ...flags).find(({ kind }) => kind === "EdgeService");

  it("keeps each application within what its project allows", () => {
    expect(applications()).toHaveLength(3);
    for (const application of applications()) {
      const { project, destination } = application.spec;
      const { spec } = hubObjects().find(({ kind, metadata }) => kind === "AppProject" && metadata.name === project);
      expect(spec.destinations).toContainEqual(destination);
      for (const { kind } of chartObjects(application)) {
        expect(spec.namespaceResourceWhitelist).toContainEqual({ group: "ebb.dev", kind });
      }
    }
  });

  it("asks for nothing that the example ebb.yaml forbids", () => {
    const config = loadConfig(join(import.meta.dirname, "../../examples/ebb.yaml"));
    const shared = hubObjects().filter(({ kind }) => kind === "ApplicationEnvironment");
    const objects = [...shared, ...applications().flatMap((each) => chartObjects(each))];
    const recordKeys = objects.map((object) => ({ kind: findKind(object.kind), object }));
    const outcomes = preview(recordKeys, configured(config, config.platform));
    expect(outcomes.map(({ problems, rendered }) => problems ?? rendered.progress.reason)).toEqual(
      Array(6).fill("Available"),
    );
  });

  it("promotes by one tag, and changes nothing else", () => {
    const { image } = serviceOf("storefront-dev").spec;
    const before = serviceOf("storefront-production");
    const after = serviceOf("storefront-production", "--set-string", `stages.production.tag=${image.split(":")[1]}`);
    expect(before.spec.image).not.toBe(image);
    expect(after).toEqual({ ...before, spec: { ...before.spec, image } });
  });

  it.skipIf(!hasCrds)(
    "becomes ready with every stage side by side, and the set puts the preview to sleep and names its database",
    async () => {
      const accounts = ACCOUNTS.map((account) => ({ ...account, namespaces: ["shop", "shop-dev", "shop-previews"] }));
      const [, ...spokes] = published();
      const objects = [...hubObjects(), ...applications().flatMap((each) => chartObjects(each))];
      const results = settle(objects, [platformConfig(accounts), ...spokes]);
      const [pullRequest, shared] = ["storefront-pr-42", "previews"].map((name) =>
        results.find(({ object }) => object.metadata.name === name),
      );
      expect(pullRequest.status.url).toBe("https://pr-42.preview.example.com");
      expect(ofKind(pullRequest, "CapacityClaim")).toEqual([]);

      const world = new SetWorld();
      const [service, instance] = [ofKind(pullRequest, "Service"), ofKind(shared, "Instance")].map(
        ([{ spec }]) => spec.forProvider,
      );
      const web = world.addService("web", service.tags, { namespace: "shop-previews" });
      const database = world.addDatabase(instance.identifier, instance.tags, web);
      world.start();
      world.apply(claimSetSchema.parse(hubObjects().find(({ kind }) => kind === "CapacityClaimSet")));
      await world.runFor(20 * MINUTE);
      expect(world.claims()).toMatchObject([
        { spec: { environment: "previews.42", databases: [{ name: database.name }] } },
      ]);
      expect(web.service.desiredCount).toBe(0);
    },
  );
});
