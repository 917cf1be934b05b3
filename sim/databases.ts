// The databases of simulated services.

import { TAGS } from "../shared/api/names.ts";
import { Database, type DatabaseSettings } from "./cloud/database.ts";
import type { Application } from "./cloud/http.ts";
import type { Region } from "./cloud/region.ts";
import type { Service } from "./cloud/service.ts";

export const DATABASE_DOWN_HEADER = "x-database-down";

/** Creates it, opted in to ebb, the first time that it is named. */
export function provideDatabase(
  region: Region,
  name: string,
  namespace: string,
  settings: DatabaseSettings = {},
): Database {
  const tags = { [TAGS.namespace]: namespace, ...settings.tags };
  const database = region.databases.get(name) ?? new Database(region.place, name, { ...settings, tags });
  region.databases.set(name, database);
  return database;
}

export function databasesOf({ databases }: Region, service: Service | undefined): Database[] {
  return databases.size > 0 && service ? [...databases.values()].filter(({ users }) => users.has(service)) : [];
}

/** The application, which fails a request while a database that it uses does not serve. */
export function withDatabases(region: Region, name: string, application: Application): Application {
  return (request) => {
    const down = databasesOf(region, region.services.get(name)).find(({ serves }) => !serves);
    return down
      ? { status: 500, headers: { [DATABASE_DOWN_HEADER]: [down.name] }, body: Buffer.alloc(0) }
      : application(request);
  };
}
