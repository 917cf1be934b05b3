import { MetricUnit } from "@aws-lambda-powertools/metrics";
import type { Counter, Telemetry } from "../../shared/api/telemetry.ts";
import { type Powertools, telemetryFrom } from "../powertools.ts";

/** The most requests and connections that one task had open at once. */
const OPEN_METRIC = "OpenRequests";

export interface SummingTelemetry extends Telemetry {
  noteOpen(open: number): void;
  /** Writes one log line, from which CloudWatch takes all that was counted since the last. */
  publish(): void;
}

/** Powertools keeps each count as a value of its own, and writes a line for every hundred. A flood must cost no more log. */
export function summingTelemetry(tools: Powertools): SummingTelemetry {
  const sums = new Map<Counter, number>();
  let mostOpen = 0;
  return {
    ...telemetryFrom(tools),
    count: (counter) => void sums.set(counter, (sums.get(counter) ?? 0) + 1),
    noteOpen(open) {
      mostOpen = Math.max(mostOpen, open);
    },
    publish() {
      for (const [name, value] of [...sums, [OPEN_METRIC, mostOpen] as const])
        tools.metrics.addMetric(name, MetricUnit.Count, value);
      tools.metrics.publishStoredMetrics();
      sums.clear();
      mostOpen = 0;
    },
  };
}
