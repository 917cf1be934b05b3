import { replayClaim } from "../../shared/advise/policies.ts";
import { MINUTE_STATE, TIMINGS } from "../../shared/advise/replay.ts";
import { readVisits, type Visitor, type Visits } from "../../shared/advise/visitors.ts";
import { type ClaimSpec, claimId } from "../../shared/api/claim.ts";
import { sum } from "../../shared/api/collections.ts";
import { dollars, figure } from "../../shared/api/format.ts";
import type { Ignore } from "../../shared/api/ignore.ts";
import type { ClaimRecord } from "../../shared/api/state.ts";
import { DAY, HOUR, isoTime, MINUTE } from "../../shared/api/time.ts";
import { problemsIn } from "../../shared/input/input-error.ts";
import { groupKey } from "../../shared/input/trace/access-log.ts";
import { MAX_SPAN_DAYS } from "../../shared/input/trace/table.ts";
import { ASSUMED_TASK, DEFAULT_PRICES, logPrice, MONTH_MS, taskHourPrice } from "../../shared/operate/prices.ts";
import { visitorsText } from "../advise/visitors-text.ts";

/** Who called a service in an access log. `ignoring` is simulated, with dollars by the month. */
interface Callers {
  from: string;
  to: string;
  visitors: Visitor[];
  ignoring?: {
    ignore: Ignore[];
    hoursAsleepADay: { without: number; ignoring: number };
    savingPerTask: number;
    logCost: number;
  };
}

function callersIn(visits: Visits, spec: ClaimSpec): Callers {
  const { start, minutes } = visits.span;
  const callers = { from: isoTime(start), to: isoTime(start + minutes * MINUTE), visitors: visits.visitors() };
  const [all, wanted] = [visits.counts(start, minutes, false), visits.counts(start, minutes, true)];
  const alone = { ...spec, probes: [], spill: { belowRequestsPerMinute: 0 } };
  const shareAsleep = (counts: number[]): number =>
    replayClaim({ start, counts }, alone, TIMINGS.fargate).states.filter((state) => state === MINUTE_STATE.off).length /
    minutes;
  const [without, ignoring] = [shareAsleep(all), shareAsleep(wanted)];
  if (ignoring <= without) return callers;
  const taskMonth = (taskHourPrice(DEFAULT_PRICES, { capacity: "fargate", ...ASSUMED_TASK }) * MONTH_MS) / HOUR;
  return {
    ...callers,
    ignoring: {
      ignore: visits.ignore,
      hoursAsleepADay: { without: (without * DAY) / HOUR, ignoring: (ignoring * DAY) / HOUR },
      savingPerTask: (ignoring - without) * taskMonth,
      logCost: (logPrice(DEFAULT_PRICES, sum(all, Number)) * MONTH_MS) / (minutes * MINUTE),
    },
  };
}

/** By claim, and then by spoke. */
export type CallersByClaim = Map<string, Map<string, Callers>>;

const GROUPS_NAMED = 3;

function groupsText(groups: ReadonlySet<string>): string {
  const more = groups.size > GROUPS_NAMED ? ` and ${groups.size - GROUPS_NAMED} more` : "";
  return `${[...groups].slice(0, GROUPS_NAMED).join(", ") || "none"}${more}`;
}

/** One log seldom covers all of an environment, so it is enough that it has one of the claims. Throws InputError. */
export function callersOf(records: readonly ClaimRecord[], file: string): CallersByClaim {
  const refusal = (message: string): Error => problemsIn(file, [{ message }]);
  const [serviceOf, expected, found] = [new Map<string, string>(), new Set<string>(), new Set<string>()];
  for (const { claim, spokes } of records)
    for (const { name, discovery } of spokes) {
      const { bindings = [], wakerGroups = [] } = discovery ?? {};
      const own = bindings.map(({ groupArn }) => groupKey(groupArn));
      for (const group of own) expected.add(group);
      for (const group of [...own, ...wakerGroups.map(({ arn }) => groupKey(arn))])
        serviceOf.set(group, `${claimId(claim)} ${name}`);
    }
  const visits = readVisits(file, (group) => {
    found.add(group);
    return serviceOf.get(group);
  });
  if (!visits) throw refusal("this is not an Application Load Balancer's access log. Give a file or a folder of one.");
  const whose = records.length === 1 ? "this claim's" : "these claims'";
  if (serviceOf.size === 0)
    throw refusal(
      `ebb knows of no target group for ${whose} services, so no log can show the callers. Leave out --logs.`,
    );
  if (visits.size === 0)
    throw refusal(
      `no request in the log went to ${whose} target groups (${groupsText(expected)}). The log has ${groupsText(found)}. Check that it is the right log.`,
    );
  if ([...visits.values()].some(({ span }) => span.minutes * MINUTE > MAX_SPAN_DAYS * DAY))
    throw refusal(`the log spans over ${MAX_SPAN_DAYS} days. Give a shorter one.`);
  return new Map(
    records.map(({ claim, spokes }) => {
      const bySpoke = spokes.flatMap(({ name }) => {
        const each = visits.get(`${claimId(claim)} ${name}`);
        return each ? [[name, callersIn(each, claim.spec)] as const] : [];
      });
      return [claimId(claim), new Map(bySpoke)];
    }),
  );
}

export function callersText({ from, to, visitors, ignoring }: Callers): string[] {
  const hours = ignoring?.hoursAsleepADay;
  const advised = ignoring &&
    hours && {
      ignore: ignoring.ignore,
      saving: `Simulated on this log, it sleeps ${figure(hours.ignoring, 1)} hours a day with these entries, and ${figure(hours.without, 1)} with none. That saves ${dollars(ignoring.savingPerTask)} a month for each task of 1 vCPU and 2 GiB, and the logs cost ${dollars(ignoring.logCost)}.`,
    };
  return ["", `Its callers from ${from} to ${to}:`, ...visitorsText(visitors, advised)];
}
