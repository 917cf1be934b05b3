// The page that a browser gets during a wake. It holds nothing from the request, names nothing, and loads nothing.

import type { Route } from "../api/route.ts";
import { MINUTE } from "../api/time.ts";

const REFRESH_SECONDS = 10;

export type Progress = Pick<Route, "database">;

function steps({ database }: Progress): string {
  if (!database) return "";
  const { step, startMs } = database;
  const minutes = Math.ceil((startMs ?? 0) / MINUTE);
  const takes = minutes > 1 ? `, which takes about ${minutes} minutes` : "";
  const now = (text: string): string => `<li aria-current="step"><strong>${text}…</strong></li>`;
  const items = {
    stopping: [now("Waiting for the database to finish stopping"), `<li>Start the database${takes}</li>`],
    starting: [now(`Starting the database${takes}`)],
    ready: ["<li>The database has started.</li>"],
  }[step];
  return `<ol>${items.join("")}${step === "ready" ? now("Starting the service") : "<li>Start the service</li>"}</ol>\n`;
}

/** `script` is markup of ebb's own. */
export function waitingPage(progress: Progress, script = ""): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="refresh" content="${REFRESH_SECONDS}">
<meta name="color-scheme" content="light dark">
<title>Starting up</title>
<style>body{font:1.1rem/1.5 system-ui,sans-serif;max-width:32rem;margin:20vh auto;padding:0 1rem}</style>
<h1>Starting up</h1>
<p>This service was resting and is starting now. The page will reload by itself.</p>
${steps(progress)}${script}</html>
`;
}
