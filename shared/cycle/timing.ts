import { MINUTE, SECOND } from "../api/time.ts";

/** For a pass that follows up a change. */
export const SOON_MS = 2 * SECOND;
/** A write that got no answer, or whose worker lost its lease, is assumed to land within this time or never. */
export const LATE_WRITE_MS = 15 * MINUTE;
/** A call that succeeded may have had an earlier try that timed out, and that try can still land. */
export const LATE_RETRY_MS = MINUTE;
/** ECS, ELB and Application Auto Scaling may show the old values for this long after a write. */
export const STALE_READ_MS = 20 * SECOND;
/** How long a service may take to start before that is a fault. */
export const START_DEADLINE_MS = 10 * MINUTE;
/** How long a wake holds requests for the services that it needs. */
export const DEPENDENCY_WAIT_MS = 5 * MINUTE;
