import { API_VERSION } from "../api/claim.ts";
import { ecsName } from "../api/fields.ts";
import type { Ignore } from "../api/ignore.ts";
import { digest } from "../api/names.ts";
import type { Candidate } from "./candidates.ts";
import type { Setting } from "./figures.ts";
import type { SpillFigures } from "./spill-advice.ts";

/** A claim as a user would write it, without its defaults. */
export interface SuggestedClaim {
  apiVersion: string;
  kind: "CapacityClaim";
  metadata: { name: string };
  spec: {
    mode: "Observe";
    spokes: { name: string; cluster: string; service: string; spillTo?: string[] }[];
    sleep: Setting;
    ignore?: Ignore[];
    spill?: { belowRequestsPerMinute: number };
  };
}

const LONGEST_LABEL = 63;

function asLabel(text: string): string {
  const plain = text.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  return plain.slice(0, LONGEST_LABEL).replace(/^-|-$/g, "") || `service-${digest(text, 6)}`;
}

/** A trace names no cluster, and often no spoke, so those get placeholders. */
function spokeOf({ spoke, ecs, family }: Candidate): SuggestedClaim["spec"]["spokes"][number] {
  const service = ecsName.safeParse(family).data ?? asLabel(family);
  return { name: asLabel(spoke ?? "your-spoke"), ...(ecs ?? { cluster: "your-cluster", service }) };
}

function claimOf(name: string, spec: Omit<SuggestedClaim["spec"], "mode">): SuggestedClaim {
  return {
    apiVersion: API_VERSION,
    kind: "CapacityClaim",
    metadata: { name: asLabel(name) },
    spec: { mode: "Observe", ...spec },
  };
}

export function singleClaim(candidate: Candidate, sleep: Setting): SuggestedClaim {
  return claimOf(candidate.name, { spokes: [spokeOf(candidate)], sleep });
}

/** The cover is listed first, which makes it the one that stays warm. */
export function spillClaim(name: string, family: readonly Candidate[], figures: SpillFigures): SuggestedClaim {
  const { sleep, belowRequestsPerMinute } = figures;
  const cover = asLabel(figures.cover);
  const all = family.map(spokeOf);
  const sleepers = all.filter((spoke) => spoke.name !== cover).map((spoke) => ({ ...spoke, spillTo: [cover] }));
  const spokes = [...all.filter((spoke) => spoke.name === cover), ...sleepers];
  return claimOf(name, { spokes, sleep, spill: { belowRequestsPerMinute } });
}
