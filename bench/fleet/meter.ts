import type { GetMetricDataCommandInput } from "@aws-sdk/client-cloudwatch";
import type { SendMessageBatchCommandInput } from "@aws-sdk/client-sqs";
import type { Handler } from "../../handlers/powertools.ts";
import { intercept } from "../../shared/aws/intercept.ts";
import type { WakerStore } from "../../shared/store/waker-store.ts";
import type { Call } from "../../sim/cloud/api.ts";
import type { HubParts } from "../../sim/control-plane.ts";
import type { World } from "../../sim/world.ts";
import { TableMeter } from "./table-meter.ts";

/** Assumed, not measured. */
export const LATENCY_MS = { table: 8, scanPage: 200, inRegion: 25, toSpoke: 120, compute: 15 };

export type Latency = typeof LATENCY_MS;

interface Usage {
  invocations: number;
  ms: number;
  longestMs: number;
}

function noUsage(): Usage {
  return { invocations: 0, ms: 0, longestMs: 0 };
}

/** Gives every call of ebb's a duration, and counts what AWS would bill or limit. Install it before the first event. */
export class FleetMeter {
  readonly tables: TableMeter;
  /** By caller, API and operation. */
  readonly calls = new Map<string, number>();
  readonly functions = { reconcile: noUsage(), sweep: noUsage(), agent: noUsage() };
  metricsRead = 0;
  messagesSent = 0;
  readonly #world: World;
  readonly #latency: Latency;

  constructor(world: World, latency = LATENCY_MS) {
    this.#world = world;
    this.#latency = latency;
    const { cloud, controlPlane } = world;
    this.tables = new TableMeter(cloud.clock);
    cloud.intercept(async (call, proceed) => {
      this.#count(call);
      const local = ["waker", "agent"].includes(call.caller) || call.api === "sqs" || call.api === "eventBridge";
      await cloud.clock.sleep(local ? latency.inRegion : latency.toSpoke);
      return proceed();
    });
    controlPlane.runtime = {
      hub: (name, parts, load) => this.#timed(load(this.#hub(parts)), name === "sweep" ? "sweep" : "reconcile"),
      agent: (spoke, parts, load) =>
        this.#timed(load({ ...parts, store: this.#wakerStore(spoke, parts.store, latency.table) }), "agent"),
      waker: (parts) => ({ ...parts, store: this.#wakerStore(parts.spoke, parts.store, latency.table) }),
    };
  }

  callsTo(pattern: RegExp): number {
    return [...this.calls].reduce((sum, [name, count]) => sum + (pattern.test(name) ? count : 0), 0);
  }

  #count({ caller, api, operation, input }: Call): void {
    const name = `${caller} ${api} ${operation}`;
    this.calls.set(name, (this.calls.get(name) ?? 0) + 1);
    if (operation === "GetMetricData")
      this.metricsRead += (input as GetMetricDataCommandInput).MetricDataQueries?.length ?? 0;
    if (operation === "SendMessageBatch")
      this.messagesSent += (input as SendMessageBatchCommandInput).Entries?.length ?? 0;
  }

  #hub(parts: HubParts): HubParts {
    const { clock } = this.#world.cloud;
    const store = intercept(parts.store, async (method, args, proceed) => {
      const result = await proceed();
      const requests = this.tables.hubCall(method, args, result);
      await clock.sleep(requests * (method === "list" ? this.#latency.scanPage : this.#latency.table));
      return result;
    });
    const access: HubParts["access"] = (spoke) => {
      const plain = parts.access(spoke);
      return { ...plain, wakerStore: this.#wakerStore(spoke.name, plain.wakerStore, this.#latency.toSpoke) };
    };
    return { ...parts, store, access };
  }

  #wakerStore<Store extends Partial<WakerStore>>(spoke: string, store: Store, latencyMs: number): Store {
    return intercept(store, async (method, args, proceed) => {
      const result = await proceed();
      await this.#world.cloud.clock.sleep(latencyMs * this.tables.wakerCall(spoke, method, args, result));
      return result;
    });
  }

  #timed<Event, Result>(
    handler: Handler<Event, Result>,
    account: keyof FleetMeter["functions"],
  ): Handler<Event, Result> {
    const { clock } = this.#world.cloud;
    return async (event, context) => {
      const startedAt = clock.now();
      try {
        return await handler(event, context);
      } finally {
        const usage = this.functions[account];
        const ms = clock.now() - startedAt + this.#latency.compute;
        usage.invocations++;
        usage.ms += ms;
        usage.longestMs = Math.max(usage.longestMs, ms);
      }
    };
  }
}
