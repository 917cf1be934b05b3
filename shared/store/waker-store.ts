import type { LeaderRecord } from "../api/leader-record.ts";
import type { OwnersCount, Route, SelfWake } from "../api/route.ts";

/** Counters that the waker polls, so that it reads everything else only when it has changed. */
export interface Changes {
  routes: number;
  tasks: number;
}

/** What a spoke's waker shares with the hub and the spoke's agent. It lives in the spoke. */
export interface WakerStore {
  /** Does nothing if one with a higher version is there. */
  putRoute(route: Route): Promise<void>;
  readRoute(wakerGroupArn: string): Promise<Route | undefined>;
  listRoutes(): Promise<Route[]>;
  /** Says that one of the waker's tasks has come or gone. */
  noteTasksChanged(): Promise<void>;
  readChanges(): Promise<Changes>;
  putSelfWake(service: string, selfWake: SelfWake): Promise<void>;
  readSelfWake(service: string): Promise<SelfWake | undefined>;
  /** Does nothing if a later one is there. */
  putOwnersCount(service: string, count: OwnersCount): Promise<void>;
  readOwnersCount(service: string): Promise<OwnersCount | undefined>;
  readLeader(): Promise<LeaderRecord | undefined>;
  /** Does nothing unless it supersedes the one that is there. */
  putLeader(leader: LeaderRecord): Promise<void>;
}
