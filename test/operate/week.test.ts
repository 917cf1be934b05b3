import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { DAY, HOUR, isoTime, MINUTE } from "../../shared/api/time.ts";
import { loadClaims } from "../../shared/input/claim-file.ts";
import { noRequests, sendRequests } from "../../sim/client.ts";
import { ebbOn, scratch } from "../cli/support.ts";
import { SPOKES, START, TestWorld } from "../support/world.ts";
import { addAlarm, addUntagged, excuseRestore, wholeCloud } from "./spokes-support.ts";

const [EU, US] = SPOKES;
const [MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY, SATURDAY] = [0, 1, 2, 3, 4, 5].map((day) => START + day * DAY);

/** A shop in two regions, of which one never rests, and a reporting tool on EC2 that is used in office hours. */
function company() {
  const world = new TestWorld();
  const [euShop, usShop] = [EU, US].map((spoke) => addUntagged(world, spoke, "apps", "storefront"));
  const reports = addUntagged(world, EU, "office", "reports", { capacity: "ec2", minTasks: 3 });
  reports.scaling.suspended.scheduled = true;
  addAlarm(reports, "payroll-late");
  const counts = noRequests();
  world.cloud.clock.every(5 * MINUTE, 0, () => {
    const hour = (world.now % DAY) / HOUR;
    for (const workload of hour >= 8 && hour < 18 ? [usShop, euShop, reports] : [usShop])
      sendRequests(workload, 3, counts);
  });
  return { world, workloads: [euShop, usShop, reports], counts };
}

/** The tags of the resource that one of `ebb adopt`'s opt-ins names. */
function tagsOf(workloads, { spoke, resource }) {
  const owners = workloads
    .filter((workload) => workload.spoke === spoke)
    .flatMap(({ service, scaling, group, provider }) => [
      [service.arn, service.settings.tags],
      [scaling.arn, scaling.settings.tags],
      [group.arn, group.tags],
      [provider?.group.name, provider?.group.tags],
    ]);
  return new Map(owners).get(resource);
}

test("an operator's week, through the real command, leaves the cloud as it was", { timeout: 10 * MINUTE }, async () => {
  const { world, workloads, counts } = company();
  const command = await ebbOn(world);
  const until = (time) => world.runFor(time - world.now);
  const taskCounts = () => workloads.map(({ service }) => service.desiredCount);
  async function ebb(...args) {
    const { code, stdout, stderr } = await command(...args, "--json");
    expect(code, `${stdout}${stderr}`).toBe(0);
    return JSON.parse(stdout);
  }
  await until(MONDAY + 9 * HOUR);
  const atTheStart = wholeCloud(world);

  // Adopt, and observe.
  const { claims } = await ebb(
    "adopt",
    "--namespace",
    "apps=shop",
    "--namespace",
    "finance",
    "--out",
    scratch()("claims"),
  );
  const files = claims.map((each) => each.files[0]);
  const applyFiles = () => files.flatMap((file) => loadClaims(file, world.config)).map((claim) => world.apply(claim));
  applyFiles();
  await until(TUESDAY + 12 * HOUR);
  expect(world.writes().filter(({ api }) => api !== "cloudWatch")).toEqual([]);

  // Read the savings: two services would have slept from about 18:30 until 08:00.
  const observed = await ebb("savings");
  expect(observed.byClaim.map(({ name }) => name)).toEqual(["finance/reports", "shop/storefront"]);
  for (const { wouldSave } of observed.byClaim) expect(wouldSave.asleepHours).toBeCloseTo(13.5, 0);
  expect(observed.total.saved.dollars).toBe(0);

  // Opt in, and enforce.
  for (const file of files)
    writeFileSync(file, readFileSync(file, "utf8").replace(/^ {2}mode: Observe$/m, "  mode: Enforce"));
  expect((await command("doctor", ...files)).code).toBe(3);
  const optIns = claims.flatMap(({ tags }) => tags);
  for (const optIn of optIns) tagsOf(workloads, optIn)[optIn.key] = optIn.value;
  expect(await ebb("doctor", ...files)).toMatchObject({ failures: 0, warnings: 0 });
  applyFiles();
  await until(WEDNESDAY + 3 * HOUR);
  expect([taskCounts(), workloads[2].provider.hosts.size]).toEqual([[0, 2, 0], 0]);

  // Ask why.
  await until(THURSDAY + 10 * HOUR);
  expect(taskCounts()).toEqual([2, 2, 3]);
  const { spokes } = await ebb("why", "finance/reports", "--at", isoTime(THURSDAY + 3 * HOUR + 12 * MINUTE));
  expect(spokes).toMatchObject([{ name: EU, explanation: expect.stringMatching(/asleep.*no request/is) }]);
  expect((await ebb("savings")).total.saved.instanceHours).toBeGreaterThan(2 * 3 * 12);

  // Pause everything in the night, and resume.
  await until(FRIDAY + 2 * HOUR);
  await ebb("pause", "--all", "--reason", "an incident");
  await until(FRIDAY + 7 * HOUR);
  expect(taskCounts()).toEqual([2, 2, 3]);
  await ebb("resume", "--all", "--reason", "it is over");

  // Restore while services sleep, and take the opt-in tags off again.
  await until(SATURDAY + HOUR);
  expect(taskCounts()).toEqual([0, 2, 0]);
  expect((await ebb("restore")).spokes.map(({ outcome }) => outcome)).toEqual(["restored", "restored", "restored"]);
  excuseRestore(world);
  // The command waits for one healthy task of each service, and the others start a little later.
  await world.runFor(MINUTE / 2);
  for (const optIn of optIns) delete tagsOf(workloads, optIn)[optIn.key];
  expect(wholeCloud(world)).toEqual(atTheStart);
  await until(SATURDAY + 6 * HOUR);
  expect(wholeCloud(world)).toEqual(atTheStart);
  expect(counts.lost).toBe(0);
});
