import type { Metric } from "@aws-sdk/client-cloudwatch";
import { HOUR, MINUTE, type VirtualClock } from "./clock.ts";
import type { Timing } from "./place.ts";

/** Adds up the time for which hosts or tasks are billed. */
export class Meter {
  readonly #clock: VirtualClock;
  #units = 0;
  #unitMs = 0;
  #since = 0;

  constructor(clock: VirtualClock) {
    this.#clock = clock;
  }

  get units(): number {
    return this.#units;
  }

  change(by: number): void {
    this.#unitMs += this.#units * (this.#clock.now() - this.#since);
    this.#since = this.#clock.now();
    this.#units += by;
  }

  hours(): number {
    return (this.#unitMs + this.#units * (this.#clock.now() - this.#since)) / HOUR;
  }
}

/** Values by the minute, kept as running totals so that any window's sum takes constant time. */
export class Series {
  readonly #timing: Timing;
  readonly #firstMinute: number;
  readonly #totals: number[] = [];

  constructor(timing: Timing) {
    this.#timing = timing;
    this.#firstMinute = Math.floor(timing.clock.now() / MINUTE);
  }

  add(value: number): void {
    const index = Math.floor(this.#timing.clock.now() / MINUTE) - this.#firstMinute;
    const total = this.#totals.at(-1) ?? 0;
    while (this.#totals.length < index) this.#totals.push(total);
    this.#totals[index] = total + value;
  }

  /** What really happened in the whole minutes from `from` up to `to`. */
  actual(from: number, to: number): number {
    return to <= from ? 0 : this.#totalBefore(to) - this.#totalBefore(from);
  }

  /** What CloudWatch shows for them now. Zero stands for no point: a quiet load balancer reports nothing. */
  published(from: number, to: number): number {
    const { clock, assumptions } = this.#timing;
    const firstSeen = clock.now() - assumptions.metricDelayMs[0];
    const complete = clock.now() - assumptions.metricDelayMs[1];
    const partial = this.actual(Math.max(from, complete), Math.min(to, firstSeen));
    return this.actual(from, Math.min(to, complete)) + Math.floor(partial / 2);
  }

  /** The mean of the minutes that have a point. */
  average(from: number, to: number): number {
    const sum = this.published(from, to);
    let samples = 0;
    for (let at = from; sum > 0 && at < to; at += MINUTE) if (this.published(at, at + MINUTE) > 0) samples++;
    return sum && sum / Math.max(1, samples);
  }

  #totalBefore(time: number): number {
    const index = Math.floor(time / MINUTE) - this.#firstMinute - 1;
    return index < 0 ? 0 : (this.#totals[Math.min(index, this.#totals.length - 1)] ?? 0);
  }
}

/** A level that is sampled each minute, kept as its changes so that it costs nothing while it stays the same. */
export class Level {
  readonly #timing: Timing;
  readonly #changes: { at: number; value: number }[] = [];

  constructor(timing: Timing) {
    this.#timing = timing;
  }

  set(value: number): void {
    if (value !== (this.#changes.at(-1)?.value ?? 0)) this.#changes.push({ at: this.#timing.clock.now(), value });
  }

  /** The average of the samples that CloudWatch shows now. A minute at zero has none. */
  published(from: number, to: number): number {
    const { clock, assumptions } = this.#timing;
    let [sum, samples] = [0, 0];
    for (let end = from + MINUTE; end <= Math.min(to, clock.now() - assumptions.metricDelayMs[0]); end += MINUTE) {
      const value = this.#changes.findLast(({ at }) => at < end)?.value ?? 0;
      sum += value;
      if (value > 0) samples++;
    }
    return sum && sum / samples;
  }
}

export class MetricStore {
  readonly #timing: Timing;
  readonly #series = new Map<string, Series>();

  constructor(timing: Timing) {
    this.#timing = timing;
  }

  series(
    namespace: string | undefined,
    name: string | undefined,
    dimensions: Record<string, string | undefined>,
  ): Series {
    const key = JSON.stringify([namespace, name, Object.entries(dimensions).sort()]);
    const series = this.#series.get(key) ?? new Series(this.#timing);
    this.#series.set(key, series);
    return series;
  }

  /** CloudWatch lists only the metrics that have had a point in the last two weeks. */
  listed(): Metric[] {
    const now = this.#timing.clock.now();
    return [...this.#series].flatMap(([key, series]) => {
      const [Namespace, MetricName, dimensions] = JSON.parse(key) as [string, string, [string, string][]];
      const Dimensions = dimensions.map(([Name, Value]) => ({ Name, Value }));
      return series.published(now - 14 * 24 * HOUR, now) > 0 ? { Namespace, MetricName, Dimensions } : [];
    });
  }

  /** Wrong dimensions are no error. They name a series with no points. */
  find(metric: Metric | undefined): Series {
    const dimensions = Object.fromEntries((metric?.Dimensions ?? []).map(({ Name, Value }) => [Name, Value]));
    return this.series(metric?.Namespace, metric?.MetricName, dimensions);
  }
}
