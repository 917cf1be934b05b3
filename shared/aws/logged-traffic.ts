import type { LoggedRequest, LogQuery } from "../api/observed.ts";
import { isDemand, pathOf } from "../bots/match.ts";
import { loggedRequests } from "./access-logs.ts";
import type { Logs } from "./apis.ts";

/** A service's logged requests, each marked as demand or not. */
export async function readLoggedTraffic(api: Logs, { spec, enough, ...search }: LogQuery): Promise<LoggedRequest[]> {
  const requests: LoggedRequest[] = [];
  let demanding = 0;
  for await (const entry of loggedRequests(api, search)) {
    const demand = isDemand(entry, spec);
    const { arrivedAt: at, client, userAgent } = entry;
    requests.push({ at, demand, client, sender: `${pathOf(entry)} ${userAgent}` });
    if (demand && ++demanding >= enough) break;
  }
  return requests;
}
