import type { MetricSource } from "../../api/observed.ts";
import type { Discovery } from "../../api/state.ts";
import { currentSleep } from "../../cycle/phases.ts";
import type { OwnAlarm } from "../source.ts";
import { turnsSomeAway } from "./ignoring.ts";
import { demandRule, probeAllowance, probeRate, quietLimit, quietMinutes } from "./rates.ts";

export function directSources(discovery: Discovery): MetricSource[] {
  return discovery.bindings.map(({ loadBalancerArn, groupArn, flowDimensions }) => ({
    loadBalancerArn,
    groupArn,
    flowDimensions,
  }));
}

export function wakerSources(discovery: Discovery): MetricSource[] {
  return discovery.bindings.flatMap(({ loadBalancerArn, groupArn }) =>
    discovery.wakerGroups
      .filter((group) => group.appGroupArn === groupArn)
      .map(({ arn }) => ({ loadBalancerArn, groupArn: arn })),
  );
}

export const idleAlarm: OwnAlarm = {
  wakes: false,
  spec: ({ state, spec: claimed }, { claim: { spec } }) =>
    state.discovery && {
      sources: directSources(state.discovery),
      periodSeconds: quietMinutes(spec) * 60,
      periods: 1,
      breaches: 1,
      fires: "atOrBelow",
      threshold: quietLimit(spec, Boolean(claimed?.spillTo.length)) + probeAllowance(spec, quietMinutes(spec)),
      description: `${state.service} is quiet enough to sleep.`,
    },
};

export const demandAlarm: OwnAlarm = {
  wakes: true,
  spec({ state, spec: claimed }, { claim: { spec } }) {
    // What the waker turns away would fire it all through a sleep.
    const onlyWakerKnows = turnsSomeAway(spec) && spec.mode === "Enforce" && !claimed?.spillTo.length;
    if (!state.discovery || onlyWakerKnows) return undefined;
    const sleep = currentSleep(state);
    const { breaches, periods, ...rule } = demandRule(spec, Boolean(sleep ? sleep.cover : claimed?.spillTo.length));
    const threshold = rule.threshold + (breaches === 1 ? probeAllowance(spec, 1) : probeRate(spec));
    // Behind a copied rule, demand arrives in the waker's group, and the service's own would fire the alarm all day.
    const copied = wakerSources(state.discovery);
    const bindings = state.discovery.bindings.filter(({ cannotJoin }) => !cannotJoin || copied.length === 0);
    const sources = [...directSources({ ...state.discovery, bindings }), ...copied];
    const description = `${state.service} has enough demand to wake.`;
    return { sources, periodSeconds: 60, periods, breaches, fires: "above", threshold, description };
  },
};
