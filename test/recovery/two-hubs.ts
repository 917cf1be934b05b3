import { expect, onTestFinished } from "vitest";
import { configSchema } from "../../shared/api/config.ts";
import { MINUTE, SECOND } from "../../shared/api/time.ts";
import { failover } from "../../shared/failover/failover.ts";
import { MemoryStore } from "../../shared/store/memory-store.ts";
import { isWrite } from "../../sim/safety/writes.ts";
import { OPERATOR, TwoHubs } from "../../sim/standby.ts";
import { config, TestWorld } from "../support/world.ts";

export const [EU, US, AP] = ["eu-west-1", "us-east-1", "ap-northeast-1"];
export const STANDBY = "us-west-2";

const changesSpoke = ({ from, spoke, operation }) =>
  spoke && from !== OPERATOR && !/^(read|list|putLeader)/.test(operation) && isWrite({ operation });

/** The test fails if the two hubs' writes to one spoke ever come within the time that a call can be in flight. */
export class TwoHubWorld extends TestWorld {
  /** Every change that a hub made to a spoke. */
  changes = [];
  crossings = [];
  meddle = (_crossing, proceed) => proceed();

  /** By default the primary shares no region with a spoke. */
  constructor({ primary = "us-east-2", ...settings } = {}) {
    const plain = config();
    const hub = { ...plain.hub, region: primary, standby: { region: STANDBY } };
    super({ ...settings, config: configSchema.parse({ ...plain, hub }) });
    this.hubs = new TwoHubs(this, new MemoryStore((entry) => this.audit.push(entry)));
    this.hubs.onCrossing = (crossing, proceed) =>
      this.meddle(crossing, () => {
        this.crossings.push({ ...crossing, at: this.now });
        if (changesSpoke(crossing)) this.changes.push({ ...crossing, at: this.now });
        return proceed();
      });
    onTestFinished(() => {
      const overlaps = (one, other) =>
        one.spoke === other.spoke && one.from !== other.from && Math.abs(one.at - other.at) < 25 * SECOND;
      expect(this.changes.filter((one) => this.changes.some((other) => overlaps(one, other)))).toEqual([]);
      expect(this.hubs.standby.plane.reconcile.errors).toEqual([]);
    });
  }

  /** From the table of the hub that says it is active, and in the latest epoch. */
  async record(id) {
    const [first, second] = await Promise.all([this.standing("primary"), this.standing("standby")]);
    const moved = second?.active && second.appointment.epoch > (first?.active ? first.appointment.epoch : -1);
    return this.hubs[moved ? "standby" : "primary"].store.read(`claim:${id}`);
  }

  standing(hub) {
    return this.hubs[hub].store.read("hub");
  }

  /** Starts the command. The result gains `report` or `error` when it ends. */
  begin(request = {}) {
    const run = { said: [] };
    const running = failover(this.hubs.operator(), {
      by: "ana",
      to: STANDBY,
      progress: (line) => run.said.push(line),
      ...request,
    });
    this.cloud.clock.spawn(
      running.then(
        (report) => Object.assign(run, { report }),
        (error) => Object.assign(run, { error }),
      ),
    );
    return run;
  }

  async finish(run) {
    await this.until(() => run.report ?? run.error, 15 * MINUTE);
    if (run.error) throw run.error;
    return run.report;
  }

  failover(request) {
    return this.finish(this.begin(request));
  }

  changesBy(region, since = 0) {
    return this.changes.filter(({ from, at }) => from === region && at >= since);
  }

  events(...names) {
    return this.audit.filter(({ event }) => names.includes(event));
  }
}
