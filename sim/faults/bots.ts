// Bots in a fuzz run, and a claim that ignores them.

import type { CapacityClaim } from "../../shared/api/claim.ts";
import type { Ignore } from "../../shared/api/ignore.ts";
import { AccessLog } from "../cloud/logs.ts";
import type { Harness } from "./harness.ts";
import type { Rng } from "./rng.ts";

const SHARE_OF_RUNS = 1 / 8;
const IGNORE: Ignore[] = [{ agents: ["crawlers"] }, { path: "/.env*" }];
const BOTS = [{ path: "/robots.txt", userAgent: "Googlebot/2.1" }, { path: "/.env.local" }];

interface Bots {
  claim(claim: CapacityClaim): CapacityClaim;
  start(harness: Harness, forMs: number): void;
}

export function randomBots(rng: Rng): Bots {
  if (!rng.chance(SHARE_OF_RUNS)) return { claim: (claim) => claim, start: () => {} };
  return {
    claim: (claim) => ({ ...claim, spec: { ...claim.spec, ignore: IGNORE } }),
    start(harness, forMs) {
      const sometime = (action: () => void): unknown => harness.clock.after(Math.floor(rng.next() * forMs), action);
      for (const { region, listener } of rng.chance(0.8) ? harness.workloadsAt({}) : [])
        region.alb.accessLogs.set(listener.loadBalancer, new AccessLog(region.place, listener.loadBalancer));
      for (let bots = rng.pick([2, 4, 10]); bots > 0; bots--)
        sometime(() => harness.inject({ do: "sendRequests", ...rng.pick(BOTS) }));
      if (rng.chance(0.4))
        sometime(() => harness.inject({ do: rng.pick(["loseLogs", "delayLogs"] as const), for: "10m" }));
    },
  };
}
