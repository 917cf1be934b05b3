import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { compileFunction } from "node:vm";
import { build, type Plugin } from "esbuild";
import type * as Simulation from "./simulation.ts";
import { type Edit, SWITCH, type Switch, switchFor, withSwitches } from "./switches.ts";

const inRepository = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const ENTRY = inRepository("scripts/faults/simulation.ts");

type Load = (inForce?: { number: number }) => typeof Simulation;

async function bundle(plugins: Plugin[]): Promise<Load> {
  const { outputFiles } = await build({
    entryPoints: [ENTRY],
    bundle: true,
    format: "cjs",
    platform: "node",
    external: ["@aws-sdk/*", "@aws-lambda-powertools/*", "@smithy/*", "zod", "luxon"],
    plugins,
    write: false,
  });
  const code = compileFunction(outputFiles[0]?.text ?? "", ["module", "require", SWITCH]);
  return (inForce) => {
    const loaded = { exports: {} };
    code(loaded, createRequire(ENTRY), inForce);
    return loaded.exports as typeof Simulation;
  };
}

/** The fault simulation as one bundle, which runs much faster than under a loader. */
export async function loadSimulation(): Promise<typeof Simulation> {
  return (await bundle([]))();
}

/**
 * Bundling and warming up cost far more than a run, so all the edits share one bundle. The function that this returns
 * gives the simulation with just one of them, until it is called again.
 */
export async function loadEdited(edits: readonly Edit[]): Promise<(edit: Edit) => typeof Simulation> {
  const switches = new Map<string, Switch[]>();
  // An edit that no longer fits the source fails only when it is asked for.
  const made = await Promise.allSettled(
    edits.map(async (edit, number) => {
      const path = inRepository(edit.file);
      const added = switchFor(readFileSync(path, "utf8"), edit, number);
      switches.set(path, [...(switches.get(path) ?? []), added]);
      return added;
    }),
  );
  const setup: Plugin["setup"] = ({ onLoad }) =>
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const own = switches.get(path);
      return own && { contents: withSwitches(readFileSync(path, "utf8"), own), loader: "ts" };
    });
  const load = await bundle([{ name: "switches", setup }]);
  const inForce = { number: -1 };
  const shared = load(inForce);
  return (edit) => {
    const number = edits.indexOf(edit);
    const result = made[number];
    if (result?.status !== "fulfilled") throw result?.reason ?? new Error(`"${edit.find}" is not in the bundle.`);
    if (result.value.runsAtLoad) return load({ number });
    inForce.number = number;
    return shared;
  };
}
