import { Counter, Gauge, Histogram, Registry } from "prom-client";

export class BridgeMetrics {
  readonly registry = new Registry();
  readonly leader = this.#gauge("leader", "1 while this replica leads.");
  readonly taskOk = this.#gauge("duty_ok", "1 while this task of the leader is healthy.", "duty");
  readonly claims = this.#gauge("claims", "Claims and sets in the cluster, as the leader knows them.");
  readonly backlog = this.#gauge("backlog", "Claims that are being synced or waiting to be.");
  readonly foreignRecords = this.#gauge("foreign_records", "Live records of claims that this cluster never had.");
  readonly events = this.#counter("events_total", "Claim events that the bus took.", "type");
  readonly statusWrites = this.#counter("status_writes_total", "Statuses written to claims.");
  readonly lists = this.#counter("lists_total", "Times that every claim was read from the API server.");
  readonly comparisons = this.#counter("comparisons_total", "Finished comparisons with the state table.");
  readonly repairs = this.#counter("repairs_total", "Differences that a comparison acted on.", "kind");
  readonly failures = this.#counter("failures_total", "Failed attempts.", "duty");
  readonly sendSeconds = new Histogram({
    name: "ebb_bridge_send_seconds",
    help: "How long the bus took to answer a batch.",
    registers: [this.registry],
  });

  #gauge<Label extends string = never>(name: string, help: string, ...labelNames: Label[]): Gauge<Label> {
    return new Gauge({ name: `ebb_bridge_${name}`, help, labelNames, registers: [this.registry] });
  }

  #counter<Label extends string = never>(name: string, help: string, ...labelNames: Label[]): Counter<Label> {
    return new Counter({ name: `ebb_bridge_${name}`, help, labelNames, registers: [this.registry] });
  }
}
