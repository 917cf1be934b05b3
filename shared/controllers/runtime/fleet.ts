import { known } from "../../api/observed.ts";
import type { Override } from "../../api/override.ts";
import { type Why, why } from "../../api/reasons.ts";
import { attempt } from "../../aws/attempt.ts";
import { readOverrides } from "../../store/overrides.ts";
import { recordKeys } from "../../store/store.ts";
import type { Hub } from "./hub.ts";

/** The overrides, and why no service may start to sleep. A record that cannot be read stops every sleep, and no wake. */
export async function readFleet({
  store,
  clock,
}: Hub): Promise<{ overrides?: Override[]; fleetHalt: Why | undefined }> {
  const [overrides, guard] = await Promise.all([attempt(readOverrides(store)), attempt(store.read(recordKeys.watch))]);
  const unread = [overrides, guard].find((reading) => !reading.ok);
  const stop = guard.ok && guard.value?.kind === "watch" ? guard.value.stop : undefined;
  const stopped = stop && clock.now() < stop.until ? stop.why : undefined;
  const failed = unread && why("EvidenceMissing", `The fleet's records could not be read. ${unread.error}`);
  return { overrides: known(overrides), fleetHalt: failed ?? stopped };
}
