import { statSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import type { Config } from "../../shared/api/config.ts";
import { loadClaimsAndSets } from "../../shared/input/claim-file.ts";
import { InputError } from "../../shared/input/input-error.ts";
import type { ClaimSource } from "./up.ts";

const POLL_MS = 50;

/** Changes with any write. Polling the path also follows editors that save by replacing the file. */
function fileVersion(file: string): string {
  const stats = statSync(file, { throwIfNoEntry: false, bigint: true });
  return stats?.isFile() ? `${stats.ino} ${stats.size} ${stats.ctimeNs}` : "";
}

/** Applies the file's claims again after each edit. A bad edit is reported, and changes nothing. */
export function fileSource(file: string, config: Config | undefined): ClaimSource {
  let loaded = fileVersion(file);
  return {
    initial: loadClaimsAndSets(file, config),
    expected: [],
    async follow(live, show, signal) {
      let seen = loaded;
      while (!signal.aborted) {
        await pause(POLL_MS);
        const before = seen;
        seen = fileVersion(file);
        // A file that is still changing may be half written.
        if (seen === loaded || seen !== before) continue;
        loaded = seen;
        try {
          await show(await live.setClaims(loadClaimsAndSets(file, config)));
        } catch (error) {
          if (!(error instanceof InputError)) throw error;
          process.stderr.write(`${error.message}\nThe claims stay as they were.\n`);
        }
      }
    },
  };
}
