import { SECOND } from "../../shared/api/time.ts";
import { noRequests, sendRequests } from "../../sim/client.ts";
import { claim, TestWorld } from "../support/world.ts";

export const ignore = [{ agents: ["crawlers"] }, { path: "/.env*" }];
const GOOGLE = { path: "/robots.txt", userAgent: "Googlebot/2.1" };

export function start(spec = { ignore }, shape = {}) {
  const world = new TestWorld();
  const [web] = world.enrol(claim(spec), { capacity: "fargate", accessLogs: true, ...shape });
  const every = (periodMs, request = GOOGLE) => {
    const counts = noRequests();
    world.cloud.clock.every(periodMs, 20 * SECOND, () => sendRequests(web, 1, counts, request));
    return counts;
  };
  const calls = (name) => world.calls.filter(({ operation }) => operation === name);
  return { world, web, every, calls, log: web.region.alb.accessLogs.get(web.listener.loadBalancer) };
}

export const phases = (world) => world.transitions().map(({ to }) => to);
export const ONE_SLEEP = ["Diverting", "Draining", "Asleep"];
