import { closest, distance } from "fastest-levenshtein";
import { claimId, environmentId } from "../api/claim.ts";
import { groupedBy } from "../api/collections.ts";
import { type Config, findSpoke, type SpokeConfig } from "../api/config.ts";
import { inScope, type Scope } from "../api/override.ts";
import type { ClaimRecord } from "../api/state.ts";
import { InputError, printable, quoted } from "../input/input-error.ts";
import { indexes, recordKeys, type Store } from "../store/store.ts";
import { readFleetRecords } from "./records.ts";

// Far more than any name, and within what DynamoDB takes as a key.
const LONGEST_NAME = 400;

export interface Selection extends Scope {
  namespace?: string;
  /** In place of `claim`. */
  group?: Group;
}

/** An environment or a set, as it is now. */
interface Group {
  kind: "environment" | "set";
  /** `namespace/name`. */
  id: string;
  /** The ids of its claims, deleted ones included. */
  claims: string[];
  /** Those that have a service. */
  current: string[];
}

export function selects(selection: Selection, claim: string, spoke: string): boolean {
  const { namespace, group } = selection;
  if (group && !group.claims.includes(claim)) return false;
  return inScope(selection, claim, spoke) && (namespace === undefined || claim.startsWith(`${namespace}/`));
}

function unknownName(what: string, given: string, known: readonly string[]): InputError {
  const near = known.length > 0 ? closest(given.slice(0, LONGEST_NAME), known) : undefined;
  const hint =
    near && distance(given.slice(0, LONGEST_NAME), near) <= 3 ? `Did you mean ${near}?` : "ebb status lists them.";
  return new InputError(printable(`There is no ${what} ${quoted(given)}. ${hint}`));
}

/** Something that a name can stand for. */
export interface Named {
  kind: "claim" | Group["kind"];
  id: string;
  records: ClaimRecord[];
  live: boolean;
}

export function setOf({ claim, keptBy }: ClaimRecord): string | undefined {
  return keptBy && `${claim.metadata.namespace}/${keptBy.name}`;
}

/** Claims, then environments, then sets. */
async function everythingNamed(store: Store): Promise<Named[]> {
  const { claims, sets } = await readFleetRecords(store);
  const by = (kind: Named["kind"], idOf: (record: ClaimRecord) => string | undefined): Named[] =>
    [...groupedBy(claims, (record) => idOf(record) ?? "")]
      .filter(([id]) => id !== "")
      .map(([id, records]) => ({ kind, id, records, live: records.some(({ deleted }) => !deleted) }));
  return [
    ...by("claim", ({ claim }) => claimId(claim)),
    ...by("environment", ({ claim }) => environmentId(claim)),
    ...sets.map(({ set, deleted }): Named => {
      const id = claimId(set);
      return { kind: "set", id, records: claims.filter((record) => setOf(record) === id), live: !deleted };
    }),
  ];
}

/** Whether `namespace/name` is a claim, a set, or an environment that has claims. It does not scan the table. */
export async function isRecorded(store: Store, id: string): Promise<boolean> {
  const [{ members }, ...records] = await Promise.all([
    store.readIndex(indexes.environment(id)),
    store.read(recordKeys.claim(id)),
    store.read(recordKeys.set(id)),
  ]);
  return Object.keys(members).length > 0 || records.some(Boolean);
}

/**
 * Finds `namespace/name`, or a name that only one namespace has. A claim comes before an environment of the same name,
 * and that before a set, unless the name starts with `environment:` or `set:`. Throws InputError.
 */
export async function findNamed(store: Store, given: string): Promise<Named> {
  const exact = given.length <= LONGEST_NAME ? await store.read(recordKeys.claim(given)) : undefined;
  if (exact?.kind === "claim" && !exact.deleted) return { kind: "claim", id: given, records: [exact], live: true };
  const [, wanted, name = given] = /^(environment|set):(.*)$/s.exec(given) ?? [];
  const written = ({ id }: Named): string => (name.includes("/") ? id : id.slice(id.indexOf("/") + 1));
  const all = (await everythingNamed(store)).filter(({ kind }) => (wanted ?? kind) === kind);
  const named = all.filter((each) => written(each) === name);
  const likely = named.some(({ live }) => live) ? named.filter(({ live }) => live) : named;
  const [only, ...others] = likely.filter(({ kind }) => kind === likely[0]?.kind);
  if (!only) throw unknownName(wanted ?? "claim", name, all.map(written));
  if (others.length === 0) return only;
  const ids = [only, ...others].map(({ id }) => id);
  throw new InputError(printable(`${quoted(given)} could be ${ids.join(" or ")}. Give its namespace too.`));
}

/** The spokes that the claim names, and any that it has dropped but ebb is still restoring. */
export function spokesOf({ claim, spokes }: ClaimRecord): string[] {
  return [...new Set([...claim.spec.spokes, ...spokes].map(({ name }) => name))];
}

function selectionOf({ kind, id, records }: Named): Selection {
  const ids = (some: ClaimRecord[]): string[] => some.map(({ claim }) => claimId(claim));
  if (kind === "claim") return { claim: id };
  return { group: { kind, id, claims: ids(records), current: ids(records.filter(({ spokes }) => spokes.length > 0)) } };
}

/** Expands the name of a claim, an environment or a set, and refuses a mistyped name that would otherwise match nothing. Throws InputError. */
export async function resolveSelection(store: Store, { claim, spoke, namespace }: Selection): Promise<Selection> {
  const named = claim === undefined ? undefined : await findNamed(store, claim);
  const [id, chosen] = [named?.id, named ? selectionOf(named) : {}];
  if (spoke === undefined && namespace === undefined) return chosen;
  const { claims, overrides } = named ? { claims: named.records, overrides: [] } : await readFleetRecords(store);
  const mustBeKnown = (what: string, given: string | undefined, known: string[]): void => {
    if (given !== undefined && !known.includes(given))
      throw unknownName(id ? `${id} in the ${what}` : `claim in the ${what}`, given, known);
  };
  mustBeKnown("spoke", spoke, [...claims.flatMap(spokesOf), ...overrides.flatMap((each) => each.spoke ?? [])]);
  const namespaces = claims.map((each) => each.claim.metadata.namespace);
  mustBeKnown("namespace", namespace, namespaces);
  return { ...chosen, spoke, namespace };
}

/** The spokes named, or all of them when none is. Throws InputError. */
export function chosenSpokes(config: Config, names: readonly string[]): SpokeConfig[] {
  const unknown = names.find((name) => !findSpoke(config, name));
  if (unknown === undefined) return config.spokes.filter(({ name }) => names.length === 0 || names.includes(name));
  const choices = config.spokes.map(({ name }) => name).join(", ");
  throw new InputError(printable(`--spoke: ${quoted(unknown)} is not in ebb.yaml. Choose from ${choices}.`));
}
