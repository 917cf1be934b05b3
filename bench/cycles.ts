import { SECOND } from "../shared/api/time.ts";
import { type Fault, runCycles, type Tally } from "./live/cycles.ts";
import { printColumns } from "./support/measure.ts";

const CYCLES = 100;
const IN_TURN: Fault[] = ["none", "stopped", "none", "killed"];

function column(tally: Tally): Record<string, number> {
  return {
    cycles: tally.cycles,
    served: tally.served,
    "  spilled": tally.spilled,
    "  held": tally.held,
    "refused unexecuted, with Retry-After": tally.refused,
    "lost: open on the killed task": tally.openOnKilledTask,
    "lost: sent to its address after its death": tally.sentToKilledTask,
    "  the last of those, s after the kill": tally.longestDeadMs / SECOND,
    "lost otherwise": tally.lostOtherwise,
    "executed twice": tally.executedTwice,
  };
}

const faults = Array.from({ length: CYCLES / IN_TURN.length }, () => IN_TURN).flat();
const tallies = await runCycles(faults, SECOND);
console.log(
  "A POST a second to a service that spills, and in each cycle to one that holds (real sockets, simulated AWS):",
);
printColumns({
  "no fault": column(tallies.none),
  "a waker task stopped": column(tallies.stopped),
  "one killed": column(tallies.killed),
});
if (Object.values(tallies).some((tally) => tally.lostOtherwise + tally.executedTwice > 0)) process.exitCode = 1;
