import type { SpokeConfig } from "../../api/config.ts";
import { describeError } from "../../api/errors.ts";
import { isoTime, MINUTE, SECOND } from "../../api/time.ts";
import { CircuitBreaker } from "../../aws/circuit-breaker.ts";
import type { SpokeAccess } from "../../store/spoke-access.ts";
import type { Hub } from "./hub.ts";

// A breaker that stayed open for longer would delay a repair past the next sweep.
const SETTINGS = { failures: 5, firstOpenMs: 30 * SECOND, laterOpenMs: MINUTE };
// The DNS check calls its APIs once an hour, so they need no breaker.
const GUARDED = ["ecs", "autoScaling", "appScaling", "elb", "cloudWatch", "logs", "lambda", "ssm"] as const;

/** Gives each API in each spoke a breaker, so that timeouts do not hold leases. A wake's calls are always made. */
export function withCircuitBreakers(hub: Hub): Hub {
  const breakers = new Map<string, CircuitBreaker>();
  const breakerFor = (api: string): CircuitBreaker => {
    const onOpen = (error: unknown, until: number): void => {
      hub.telemetry.count("CircuitOpen");
      const fields = { api, until: isoTime(until), error: describeError(error) };
      hub.telemetry.warn("An API keeps failing, so only wakes will call it for a while.", fields);
    };
    const breaker = breakers.get(api) ?? new CircuitBreaker(api, hub.clock, { ...SETTINGS, onOpen });
    breakers.set(api, breaker);
    return breaker;
  };
  const access = (spoke: SpokeConfig, purpose?: "wake"): SpokeAccess => {
    const apis = hub.access(spoke);
    const guarded = GUARDED.map((api) => [
      api,
      breakerFor(`${api} in ${spoke.name}`).guard(apis[api], purpose === "wake"),
    ]);
    return { ...apis, ...Object.fromEntries(guarded) };
  };
  return { ...hub, access };
}
