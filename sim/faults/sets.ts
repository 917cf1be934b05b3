import { API_VERSION, type CapacityClaim } from "../../shared/api/claim.ts";
import { MINUTE } from "../../shared/api/time.ts";
import { claimSetSchema } from "../../shared/claim/set-schema.ts";
import type { Harness } from "./harness.ts";
import type { Doing, InjectedEvent } from "./injected-event.ts";
import { Rng } from "./rng.ts";

export function setTags(harness: Harness, { tags, ...at }: Doing<"setTags">): void {
  for (const { service } of harness.workloadsAt(at)) {
    for (const [key, value] of Object.entries(tags)) {
      if (value === null) delete service.settings.tags[key];
      else service.settings.tags[key] = value;
    }
  }
}

/**
 * In some runs a set selects the services too, and most of their own claims make way for it. Other events bring those
 * back, so services pass both ways.
 */
export function startRandomSets(harness: Harness, claims: readonly CapacityClaim[], seed: number, forMs: number): void {
  const rng = new Rng(seed + 15);
  const [spoke, another] = new Set(harness.workloadsAt({}).map((workload) => workload.spoke));
  // A set's claims have one spoke each, so they would keep no warm floor for the claims that they replace.
  // Nor would they list one service's queues.
  if (another || claims.some(({ spec }) => spec.queues) || !rng.chance(1 / 3)) return;
  const names = rng.pick([["previews"], ["previews"], ["previews", "everything"]]);
  harness.inject({ do: "setTags", tags: { stage: "preview", "pull-request": "7" } });
  for (const { region } of harness.workloadsAt({}))
    for (const { tags } of region.databases.values()) tags.stage = "preview";
  for (const name of names) {
    const template = {
      mode: "Enforce",
      sleep: { after: "1m" },
      wake: claims[0]?.spec.wake,
      probes: claims[0]?.spec.probes,
    };
    const spec = { spokes: [spoke], selector: { tags: { stage: "preview" } }, groupBy: "pull-request", template };
    const metadata = { name, namespace: "shop" };
    harness.world.apply(claimSetSchema.parse({ apiVersion: API_VERSION, kind: "CapacityClaimSet", metadata, spec }));
  }
  for (const { metadata } of claims) if (rng.chance(0.8)) harness.inject({ do: "deleteClaim", claim: metadata.name });

  const pairs = (): [InjectedEvent, InjectedEvent][] => {
    const [claim, service] = [rng.pick(names), rng.pick(harness.workloadsAt({})).service.settings.name];
    const own = rng.pick(claims).metadata.name;
    const tag = (tags: Record<string, string | null>): InjectedEvent => ({ do: "setTags", service, tags });
    return [
      [tag({ stage: null }), tag({ stage: "preview" })],
      [tag({ "pull-request": "8" }), tag({ "pull-request": "7" })],
      [
        { do: "deleteClaim", claim },
        { do: "createClaim", claim },
      ],
      [
        { do: "createClaim", claim: own },
        { do: "deleteClaim", claim: own },
      ],
    ];
  };
  for (let count = rng.pick([1, 2, 3]); count > 0; count--) {
    const [first, then] = rng.pick(pairs());
    const at = rng.span([4 * MINUTE, forMs]);
    harness.clock.after(at, () => harness.inject(first));
    if (rng.chance(0.7)) harness.clock.after(rng.span([at, forMs]), () => harness.inject(then));
  }
}
