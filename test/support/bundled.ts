import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const ROOT = join(import.meta.dirname, "../..");

/**
 * The exports of these source files, loaded by Node from one bundle. Vitest reaches every import through a getter,
 * which slows down a simulation of weeks. It leaves alone what is under node_modules.
 */
export async function bundled(...files) {
  const cache = join(ROOT, "node_modules/.cache");
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, "ebb-"));
  const outfile = join(folder, "bundle.mjs");
  const stdin = { contents: files.map((file) => `export * from "./${file}";`).join("\n"), resolveDir: ROOT };
  try {
    await build({ stdin, outfile, bundle: true, platform: "node", format: "esm", packages: "external" });
    return await import(outfile);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
