// Loads that the usual tests run small, and the slow ones in full. Each returns how many requests had each outcome.

import { Agent } from "node:http";
import { onTestFinished } from "vitest";
import { SECOND } from "../../shared/api/time.ts";
import { ANSWER_TIME_HEADER } from "../../sim/cloud/task.ts";
import { until } from "./proxy/support.ts";
import { send, sleeper } from "./support.ts";

function tally(counts, responses) {
  for (const { status, headers } of responses) {
    const outcome = `${status} from ${headers["x-served-by"]}`;
    counts[outcome] = (counts[outcome] ?? 0) + 1;
  }
  return counts;
}

export async function firstRequests(count) {
  const service = await sleeper("held");
  const responses = Promise.all(Array.from({ length: count }, () => send(service)));
  await until(() => service.held() === count);
  return tally({}, await service.served(responses));
}

/** 150 requests a second, which take a second each. */
export async function spilledLoad(seconds) {
  const service = await sleeper("spilled");
  const agent = new Agent({ keepAlive: true });
  onTestFinished(() => agent.destroy());
  let arrived = 0;
  for (const workload of [service.workload, service.cover]) workload.service.onRequest = () => arrived++;
  const counts = {};
  for (let second = 1; second <= seconds; second++) {
    const options = { agent, headers: { [ANSWER_TIME_HEADER]: SECOND } };
    const responses = Promise.all(Array.from({ length: 150 }, () => send(service, options)));
    await until(() => arrived === 150 * second);
    await service.world.runFor(SECOND);
    tally(counts, await responses);
  }
  return counts;
}
