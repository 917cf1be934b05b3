import { claimId } from "../api/claim.ts";
import { overrideFor, sameOverride } from "../api/override.ts";
import type { Why } from "../api/reasons.ts";
import type { Phase } from "../api/state.ts";
import { SECOND } from "../api/time.ts";
import { currentSleep, shownPhase } from "../cycle/phases.ts";
import { readOverrides } from "../store/overrides.ts";
import type { Installation } from "./installation.ts";
import { readFleetRecords } from "./records.ts";
import { type Selection, selects } from "./selection.ts";

const POLL_ONE_MS = 2 * SECOND;
// Each poll of more than one claim reads the whole table.
const POLL_ALL_MS = 5 * SECOND;

/** Whether the overrides have taken effect on one service. */
export interface ServiceOverrideStatus extends Why {
  claim: string;
  spoke: string;
  phase: Phase;
  /** A pass has seen the current overrides. */
  acknowledged: boolean;
  /** They are acknowledged, and the service is awake if any override applies to it. */
  done: boolean;
}

interface Goal extends Selection {
  /** Waits for the services to be awake even if the override expires first. */
  awake: boolean;
}

export interface OverrideProgress {
  done: boolean;
  services: ServiceOverrideStatus[];
  /** Records that could not be read, of whose services nothing is known. */
  unreadable: Record<string, string>;
}

async function readProgress({ store, clock }: Installation, goal: Goal): Promise<OverrideProgress> {
  // The overrides are read by key, because a scan can miss one that was just written and would report success.
  const [overrides, { claims, unreadable }] = await Promise.all([
    readOverrides(store),
    readFleetRecords(store, goal.claim),
  ]);
  const services = claims.flatMap((record) => {
    const claim = claimId(record.claim);
    return record.spokes
      .filter(({ name }) => selects(goal, claim, name))
      .map((state): ServiceOverrideStatus => {
        const { name: spoke, override, why } = state;
        const acknowledged = sameOverride(override, overrideFor(overrides, claim, spoke, clock.now()));
        const awake = !currentSleep(state);
        const done = acknowledged && (awake || !(override || goal.awake));
        return { claim, spoke, phase: shownPhase(state), ...why, acknowledged, done };
      });
  });
  return { done: services.every(({ done }) => done), services, unreadable };
}

/** Polls until all services are done or the time is up. `onProgress` is called when the number pending changes. */
export async function waitForOverrides(
  installation: Installation,
  goal: Goal,
  timeoutMs: number,
  onProgress: (pending: number, all: number) => void,
): Promise<OverrideProgress> {
  const { clock } = installation;
  const deadline = clock.now() + timeoutMs;
  for (let reported = 0; ; ) {
    const left = deadline - clock.now();
    const progress = await readProgress(installation, goal);
    if (progress.done || left <= 0) return progress;
    const pending = progress.services.filter(({ done }) => !done).length;
    if (pending !== reported) onProgress(pending, progress.services.length);
    reported = pending;
    await clock.sleep(Math.min(left, goal.claim === undefined ? POLL_ALL_MS : POLL_ONE_MS));
  }
}
