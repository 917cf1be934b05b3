import { expect, test } from "vitest";
import { MINUTE } from "../../shared/api/time.ts";
import { withoutWaker } from "../../shared/operate/waker-share.ts";

const frame = { from: 0, stepMs: MINUTE };
const span = (from, to) => ({ from: from * MINUTE, to: to * MINUTE });
const sleep = { ...span(1, 4.5), alone: span(2, 4.5) };

test("a joined group's targets and requests are split between the tasks and the waker", () => {
  // Awake; diverting; asleep, with a waker that grows; half awake; awake with more tasks.
  const counted = { tasks: [2, 4, 2, 5, 3, 3], direct: [0, 8, 6, 6, 10, 10], viaWaker: [0, 0, 0, 0, 0, 0] };
  expect(withoutWaker(counted, frame, [sleep])).toEqual({
    tasks: [2, 2, 0, 0, 1.5, 3],
    direct: [0, 4, 0, 0, 5, 10],
    viaWaker: [0, 4, 6, 6, 5, 0],
  });
});

test("the metrics of a sleep behind a copied rule stay as they are", () => {
  const counted = { tasks: [2, 2, 0, 0, 1.5, 3], direct: [0, 0, 0, 0, 5, 10], viaWaker: [0, 8, 6, 6, 5, 0] };
  expect(withoutWaker(counted, frame, [sleep])).toEqual(counted);
});

test("tasks that started while the hub was away count, though the waker is still in front", () => {
  const counted = { tasks: [2, 2, 4], direct: [0, 0, 8], viaWaker: [0, 0, 0] };
  const unended = { ...span(1, Number.POSITIVE_INFINITY), alone: span(1, 2) };
  expect(withoutWaker(counted, frame, [unended])).toMatchObject({ tasks: [2, 0, 2], direct: [0, 0, 4] });
});
