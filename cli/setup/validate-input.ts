import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod";
import { type CapacityClaimSet, isSet } from "../../shared/api/claim-set.ts";
import { type Config, configSchema } from "../../shared/api/config.ts";
import { closedByDefault } from "../../shared/api/config-tenancy.ts";
import { type ClaimEntry, kindMeant, parseClaimOrSet, unwrap } from "../../shared/input/claim-file.ts";
import { FileError, problemsIn } from "../../shared/input/input-error.ts";
import { readYaml, secondDocument, type YamlValue } from "../../shared/input/yaml-file.ts";
import { type Source, sourcesIn } from "./render-input.ts";

interface Named {
  file: string;
  /** False when it was found in a folder, where YAML that has nothing to do with ebb is to be expected. */
  byUser: boolean;
}

function yamlIn(folder: string): string[] {
  const entries = readdirSync(folder, { withFileTypes: true }).toSorted((one, other) =>
    one.name < other.name ? -1 : 1,
  );
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    // A Helm chart's templates are not YAML until they are rendered.
    const isTemplates = entry.name === "templates" && existsSync(join(folder, "Chart.yaml"));
    if (entry.name.startsWith(".") || isTemplates || ["node_modules", "cdk.out"].includes(entry.name)) return [];
    if (entry.isDirectory()) return yamlIn(path);
    return /\.ya?ml$/i.test(entry.name) ? [path] : [];
  });
}

/** Each file once, with folders searched. */
export function filesAt(paths: string[]): Named[] {
  const files = new Map<string, Named>();
  for (const path of paths) {
    const isFolder = existsSync(path) && statSync(path).isDirectory();
    for (const file of isFolder ? yamlIn(path) : [path]) {
      if (!isFolder || !files.has(resolve(file))) files.set(resolve(file), { file, byUser: !isFolder });
    }
  }
  return [...files.values()];
}

const fieldsSchema = z.record(z.string(), z.unknown()).catch({});

function classify(document: YamlValue): "claim" | "config" | "object" | "unknown" {
  const { apiVersion, kind, hub, spokes, spec } = fieldsSchema.parse(document.data);
  if (typeof kind === "string") return kindMeant(kind) ? "claim" : "object";
  if (String(apiVersion).startsWith("ebb.dev") || fieldsSchema.parse(spec).spokes) return "claim";
  return hub !== undefined || spokes !== undefined ? "config" : "unknown";
}

/** What the files hold, sorted by kind, and what is wrong with each document by itself. */
export class Contents {
  readonly claims: ClaimEntry[] = [];
  readonly sets: ClaimEntry<CapacityClaimSet>[] = [];
  readonly composites: Source[] = [];
  readonly configs: Config[] = [];
  readonly errors: FileError[] = [];
  readonly warnings: FileError[] = [];
  /** Documents that are not ebb's. */
  skipped = 0;

  add({ file, byUser }: Named): void {
    this.attempt(() => {
      const documents = readYaml(file);
      if (byUser && documents.every((document) => classify(document) === "unknown")) {
        throw problemsIn(file, [
          { line: 1, message: "the file holds no claim, and is not an ebb.yaml. Check the path." },
        ]);
      }
      for (const document of documents.flatMap(unwrap)) this.attempt(() => this.#addDocument(document));
      const [, second] = documents;
      // Every other command wants an ebb.yaml to be alone in its file.
      if (second && documents.some((document) => classify(document) === "config")) throw secondDocument(second);
    });
  }

  #addDocument(source: YamlValue): void {
    const sort = classify(source);
    const composites = sort === "object" ? sourcesIn(source) : [];
    if (sort === "claim") this.#addClaim(source);
    else if (sort === "config") this.#addConfig(source);
    else if (composites.length > 0) this.composites.push(...composites);
    else this.skipped++;
  }

  #addClaim(source: YamlValue): void {
    const claim = parseClaimOrSet(source);
    if (isSet(claim)) this.sets.push({ source, claim });
    else this.claims.push({ source, claim });
  }

  #addConfig(source: YamlValue): void {
    const config = source.parse(configSchema);
    this.configs.push(config);
    const { spokes, platform } = config;
    const closed = platform ? closedByDefault({ spokes, platform }) : [];
    if (closed.length > 0) this.warnings.push(source.refuse(closed));
  }

  /** Notes the problems that `read` finds, and goes on. */
  attempt<Value>(read: () => Value): Value | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      this.errors.push(error);
      return undefined;
    }
  }
}
