import { expect, it, onTestFinished, vi } from "vitest";
import { startLoneWaker } from "../../bench/waker/lone-waker.ts";
import { refuseInTurn } from "../../shared/waker/proxy/refusals.ts";
import { VirtualClock } from "../../sim/cloud/clock.ts";
import { send } from "./support.ts";

function freezeTimers(): void {
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
}

it("a flooded service's refusals wait their turn, and its health check and other services do not", async () => {
  const { ports, destroy } = await startLoneWaker({
    routes: { flooded: { holdMs: 0 }, neighbour: { holdMs: 0 } },
    tasks: () => [],
    limits: { concurrency: 100, holdsPerSpoke: 10, holdsPerService: 10 },
    clock: new VirtualClock(1_000_000),
  });
  onTestFinished(destroy);
  freezeTimers();
  const flooded = { port: ports.flooded };
  for (let sent = 0; sent < 4; sent++) expect((await send(flooded)).status).toBe(503);
  const answered = vi.fn();
  const fifth = send(flooded).finally(answered);

  expect((await send({ port: ports.neighbour })).status).toBe(503);
  expect((await send(flooded, { headers: { "user-agent": "ELB-HealthChecker/2.0" } })).status).toBe(200);
  expect(answered).not.toHaveBeenCalled();
  vi.advanceTimersByTime(4);
  expect(await fifth).toMatchObject({ status: 503, headers: { "retry-after": "60" } });
});

it("refusals leave oldest first, a thousand a second, and at once when too many wait", () => {
  freezeTimers();
  const sent: number[] = [];
  for (let index = 0; index < 600; index++) refuseInTurn("crowded", () => sent.push(index));
  expect(sent).toHaveLength(100);
  vi.advanceTimersByTime(100);
  expect(sent).toHaveLength(200);
  vi.advanceTimersByTime(404);
  expect([sent, vi.getTimerCount()]).toEqual([[...Array(600).keys()], 0]);
});
