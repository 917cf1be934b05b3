import { type CapacityClaim, claimId } from "../../shared/api/claim.ts";
import { type CapacityClaimSet, type ClaimOrSet, isSet, objectId } from "../../shared/api/claim-set.ts";
import { serviceKey } from "../../shared/api/state.ts";
import { claimSchema } from "../../shared/claim/schema.ts";
import { claimSetSchema } from "../../shared/claim/set-schema.ts";
import { check } from "../../shared/input/schema-messages.ts";
import type { CommitLog } from "../safety/commit-log.ts";
import type { World } from "../world.ts";
import type { Announced } from "./events.ts";

/** The claim or set with each of these fields of its spec replaced. */
export function edited(claim: ClaimOrSet, fields: Record<string, unknown>): ReturnType<typeof check<ClaimOrSet>> {
  return check<ClaimOrSet>(isSet(claim) ? claimSetSchema : claimSchema, {
    ...claim,
    spec: { ...claim.spec, ...fields },
  });
}

function isStored({ claim, deleted }: Announced<ClaimOrSet>, stored: Announced<ClaimOrSet> | undefined): boolean {
  const [own, held] = [claim.metadata, stored?.claim.metadata];
  return held?.uid === own.uid && (deleted || held?.generation === own.generation) && stored?.deleted === deleted;
}

/** The hub's Kubernetes cluster and its bridge, as far as the control loop can tell. */
export class Cluster {
  /** By id. A deleted claim stays, as its finalizer keeps it. */
  readonly claims = new Map<string, Announced>();
  readonly sets = new Map<string, Announced<CapacityClaimSet>>();
  readonly #world: World;
  readonly #commits: CommitLog;

  constructor(world: World, commits: CommitLog) {
    this.#world = world;
    this.#commits = commits;
  }

  heard({ claim, deleted }: Announced<ClaimOrSet>): void {
    if (isSet(claim)) this.sets.set(claimId(claim), { claim, deleted });
    else this.claims.set(claimId(claim), { claim, deleted });
  }

  named(name: string | undefined): Announced<ClaimOrSet>[] {
    const all = [...this.claims.values(), ...this.sets.values()];
    return all.filter(({ claim }) => (name ?? claim.metadata.name) === claim.metadata.name);
  }

  /** An edit of every claim is one of every set's template. */
  edit(name: string | undefined, fields: Record<string, unknown>): void {
    for (const { claim } of this.named(name).filter(({ deleted }) => !deleted)) {
      const result = edited(claim, editOf(claim, name, fields));
      if ("problems" in result) throw new Error(`${objectId(claim)}: ${result.problems[0]?.message}`);
      this.#world.apply(result.value);
    }
  }

  delete(name: string | undefined): void {
    for (const { claim } of this.named(name)) this.#world.remove(objectId(claim));
  }

  create(name: string | undefined): void {
    for (const { claim, deleted } of this.named(name)) if (deleted) this.#world.apply(claim);
  }

  /** Claims and sets that the table does not hold as the cluster does. */
  unheard(): Announced<ClaimOrSet>[] {
    const { records, sets } = this.#commits;
    return [
      ...[...this.claims].filter(([id, announced]) => !isStored(announced, records.get(id))),
      ...[...this.sets].filter(([id, announced]) => !isStored(announced, sets.get(id))),
    ].map(([, announced]) => announced);
  }

  /** The claims that an emptied table has not been told of again, by the cluster or by their set. */
  unstored(obeyed: Iterable<CapacityClaim>): CapacityClaim[] {
    const { emptiedAt, records } = this.#commits;
    if (emptiedAt < 0) return [];
    const ofSets = [...obeyed].filter((claim) => !this.claims.has(claimId(claim)));
    const ofCluster = this.unheard().flatMap(({ claim }) => (isSet(claim) ? [] : claim));
    // A record that was made from a waker group's tags has no uid, and knows only that one service.
    return [...ofCluster, ...ofSets].filter((claim) => !records.get(claimId(claim))?.claim.metadata.uid);
  }

  /** Each service that a set selects must have exactly one claim, and no other service may have a set's. */
  misclaimed(): string[] {
    if (this.sets.size === 0) return [];
    const live = [...this.#commits.records.values()].filter(({ deleted }) => !deleted);
    return [...this.#world.workloads].flatMap(([key, { spoke, service }]) => {
      const selects = ({ claim: { spec }, deleted }: Announced<CapacityClaimSet>): boolean =>
        !deleted &&
        spec.spokes.includes(spoke) &&
        Object.entries(spec.selector.tags).every(([tag, value]) => service.settings.tags[tag] === value);
      const naming = live.filter(({ claim }) => claim.spec.spokes.some((each) => serviceKey(each) === key));
      const kept = naming.filter(({ keptBy }) => keptBy).length;
      const wanted = Number([...this.sets.values()].some(selects) && naming.length === kept);
      return kept === wanted ? [] : [`sets keep ${kept} claims for ${key}, not ${wanted}`];
    });
  }

  announce(claims: Iterable<Announced<ClaimOrSet>>): void {
    for (const { claim, deleted } of [...claims]) this.#world.controlPlane.announce(claim, deleted);
  }
}

export function editOf(
  claim: ClaimOrSet,
  name: string | undefined,
  fields: Record<string, unknown>,
): Record<string, unknown> {
  return isSet(claim) && name === undefined ? { template: { ...claim.spec.template, ...fields } } : fields;
}
