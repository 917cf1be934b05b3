// CPU well above a service's resting level shows work that nothing else counts. It can keep a service awake, but not wake one.

import type { ClaimSpec } from "../../api/claim.ts";
import { milliseconds } from "../../api/duration.ts";
import type { CpuSeries } from "../../api/hidden-work.ts";
import { known, type Reading } from "../../api/observed.ts";
import { why } from "../../api/reasons.ts";
import { MINUTE } from "../../api/time.ts";
import type { DecisionInput, ServiceInstance } from "../../cycle/input.ts";
import { type Demand, IDLE } from "../../cycle/interfaces.ts";
import { currentSleep } from "../../cycle/phases.ts";
import { ask } from "../../cycle/step.ts";
import { directSources } from "../requests/alarms.ts";
import { LAG_MINUTES, METRIC_LAG_MS, wakeRate } from "../requests/rates.ts";
import type { Source } from "../source.ts";
import { type CpuLevels, HISTORY_MS, HISTORY_STEP_MS, learnLevels, limitAbove } from "./resting.ts";

// A shorter burst is taken for housekeeping, once it is over.
const SUSTAINED_MINUTES = 3;
// From when ECS starts a task until it has warmed up.
const START_MS = 10 * MINUTE;

interface Cpu {
  recent: CpuSeries;
  /** Left out if the recent minutes are quiet whatever the resting level. */
  history?: CpuSeries;
}

declare module "../../cycle/input.ts" {
  interface Observation {
    cpu?: Reading<Cpu>;
  }
}

function tasksOf({ seen }: ServiceInstance): number {
  return known(seen.service)?.runningCount ?? 1;
}

/** For each recent minute, whether its CPU was more than its rest explains, with the traffic that it may spill. */
function highMinutes(
  { seen }: ServiceInstance,
  { start, cpu }: CpuSeries,
  levels: CpuLevels,
  spec: ClaimSpec,
): boolean[] {
  const { start: from = 0, direct = [] } = known(seen.traffic) ?? {};
  return cpu.map((value, minute) => {
    const at = minute + (start - from) / MINUTE;
    // The two metrics need not count a request in the same minute, and the newest counts may be incomplete.
    const nearby = direct.slice(Math.max(0, at - LAG_MINUTES), Math.max(0, at + 2));
    return value > levels.limit(Math.min(wakeRate(spec), Math.max(0, ...nearby)));
  });
}

function judge(service: ServiceInstance, { recent, history }: Cpu, { claim, now }: DecisionInput): Demand {
  if (!history) return IDLE;
  const levels = learnLevels(history, tasksOf(service));
  const high = highMinutes(service, recent, levels, claim.spec);
  const endOf = (minute: number): number => recent.start + (minute + 1) * MINUTE;
  const busy = (minute: number, recheckAt: number): Demand => {
    const [cpuPercent, restingPercent] = [Math.round(recent.cpu[minute] ?? 0), Math.round(levels.resting)];
    const cause = why("CpuInUse", `Its CPU has been at ${cpuPercent}%, and rests at about ${restingPercent}%.`);
    return { is: "active", ...cause, evidence: { cpuPercent, restingPercent }, recheckAt };
  };

  const starts = known(service.seen.service)?.taskStarts ?? [];
  const used = high.map(
    (is, minute) => is && !starts.some((at) => at < endOf(minute) && endOf(minute) <= at + START_MS),
  );
  const last = used.findLastIndex(
    (_, minute) =>
      used.slice(Math.max(0, minute + 1 - SUSTAINED_MINUTES), minute + 1).filter(Boolean).length === SUSTAINED_MINUTES,
  );
  const quietAt = endOf(last) + milliseconds(claim.spec.sleep.after) + METRIC_LAG_MS;
  if (last >= 0 && now < quietAt) return busy(last, quietAt);
  // A job may have just begun, or have begun with the task. The newest points may be incomplete, so the one before counts too.
  const newest = recent.cpu.findLastIndex((value) => value > 0);
  const latest = high.lastIndexOf(true);
  const underWay = latest >= Math.max(0, newest - LAG_MINUTES) && now < endOf(newest) + 2 * METRIC_LAG_MS;
  return underWay ? busy(latest, now + METRIC_LAG_MS) : IDLE;
}

export const cpu: Source = {
  cost: "billed",

  evaluate(service, input) {
    if (input.claim.spec.sleep.policy === "Schedule") return IDLE;
    const { cpu: reading } = service.seen;
    // Once a sleep has begun, it is read again only just before the tasks stop.
    if (!reading) return (!currentSleep(service.state) && ask(service, "cpu")) || IDLE;
    if (reading.ok) return judge(service, reading.value, input);
    const cause = why("EvidenceMissing", `Its CPU could not be read. ${reading.error}`);
    return { is: "unknown", ...cause, recheckAt: input.now + MINUTE };
  },

  reads: {
    async cpu(reader, service, { claim, now }) {
      const { state } = service;
      const from = now - milliseconds(claim.spec.sleep.after) - METRIC_LAG_MS - SUSTAINED_MINUTES * MINUTE;
      const recent = await reader.cpu({ service: state, requests: [], from, to: now, stepMs: MINUTE });
      if (recent.cpu.every((value) => value <= limitAbove(0, tasksOf(service)))) return { recent };
      const requests = state.discovery && wakeRate(claim.spec) > 0 ? directSources(state.discovery) : [];
      // A step that is not complete could pass for the lowest.
      const to = Math.floor((now - METRIC_LAG_MS) / HISTORY_STEP_MS) * HISTORY_STEP_MS;
      const span = { from: to - HISTORY_MS, to, stepMs: HISTORY_STEP_MS };
      return { recent, history: await reader.cpu({ service: state, requests, ...span }) };
    },
  },
};
