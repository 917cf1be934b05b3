import { expect, test, vi } from "vitest";
import { agentHandler } from "../../handlers/agent.ts";
import { READY_WITHIN_MS, runWaker } from "../../handlers/waker/run.ts";
import { summingTelemetry } from "../../handlers/waker/telemetry.ts";
import { SERVICE_ACTION, TASK_CHANGED } from "../../shared/api/events.ts";
import { HOUR, MINUTE } from "../../shared/api/time.ts";

/** Powertools that keep each line of metrics that they would write. */
function recordingTools() {
  const lines = [];
  let pending = {};
  const metrics = {
    addMetric: (name, _, value) => Object.assign(pending, { [name]: value }),
    hasStoredMetrics: () => Object.keys(pending).length > 0,
    publishStoredMetrics() {
      lines.push(pending);
      pending = {};
    },
  };
  return { lines, logger: { info() {}, warn() {}, addContext() {} }, metrics };
}

/** Runs the process on a clock that calls `eachSecond` in place of waiting. */
async function run(state, eachSecond) {
  const tools = recordingTools();
  const telemetry = summingTelemetry(tools);
  const stop = new AbortController();
  const waker = { run: async () => {}, stop: vi.fn(async () => {}), open: 0, ...state };
  let now = 0;
  const sleep = async (ms) => {
    now += ms;
    eachSecond?.({ now, waker, telemetry, stop });
  };
  const code = await runWaker({ waker, telemetry, clock: { now: () => now, sleep }, readyPort: 0, stop: stop.signal });
  return { code, now, waker, lines: tools.lines };
}

test("a task that never reads its routes ends with an error", async () => {
  const { code, now } = await run({ isReady: false });
  expect([code, Math.round(now / MINUTE) * MINUTE]).toEqual([1, READY_WITHIN_MS]);
});

test("a ready task runs until it is told to stop, and writes one line a minute however much it counts", async () => {
  const { code, waker, lines } = await run({ isReady: true }, ({ now, waker, telemetry, stop }) => {
    for (let request = 0; request < 500 && now <= MINUTE; request++) telemetry.count("RequestsRefused");
    waker.open = now === MINUTE / 2 ? 700 : 3;
    if (now === HOUR) stop.abort();
  });
  expect([code, waker.stop.mock.calls.length, lines.length]).toEqual([0, 1, 61]);
  expect(lines.slice(0, 2)).toEqual([{ RequestsRefused: 30_000, OpenRequests: 700 }, { OpenRequests: 3 }]);
});

const stopped = (stopCode, stoppedReason) => ({ lastStatus: "STOPPED", stopCode, stoppedReason });

test.each([
  [TASK_CHANGED, stopped("EssentialContainerExited", "Essential container in task exited"), 1],
  [TASK_CHANGED, stopped("TaskFailedToStart", "CannotPullContainerError"), 1],
  [TASK_CHANGED, stopped("ServiceSchedulerInitiated", "Task failed container health checks"), 1],
  [TASK_CHANGED, stopped("ServiceSchedulerInitiated", "Scaling activity initiated by (deployment ecs-svc/1)"), 0],
  [TASK_CHANGED, { ...stopped("EssentialContainerExited"), lastStatus: "DEPROVISIONING" }, 0],
  [TASK_CHANGED, { lastStatus: "RUNNING" }, 0],
  [SERVICE_ACTION, { eventName: "SERVICE_TASK_PLACEMENT_FAILURE", reason: "RESOURCE:FARGATE" }, 1],
])("the agent takes %s %j for %i failures of the waker", async (type, detail, failures) => {
  const tools = recordingTools();
  await agentHandler({ store: { noteTasksChanged: async () => {} } }, tools)({ "detail-type": type, detail }, {});
  expect(tools.lines).toEqual(Array(failures).fill({ WakerTasksFailed: 1 }));
});
