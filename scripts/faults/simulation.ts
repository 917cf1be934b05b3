export { mayStayAwake } from "../../sim/faults/awake-reasons.ts";
export { checkForDefects, comeToRest, leave, runWhile } from "../../sim/faults/convergence.ts";
export { crashPointsOf, runLifecycle } from "../../sim/faults/crash-points.ts";
export { fuzzRun } from "../../sim/faults/fuzz-run.ts";
export { Harness } from "../../sim/faults/harness.ts";
export { fastClaim, fastWorld } from "../../sim/faults/testbed.ts";
