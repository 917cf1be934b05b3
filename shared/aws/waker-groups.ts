import { elbName, WAKER_GROUP_PREFIX, wakerGroupName } from "../api/names.ts";
import { identityFromTags, type Tags, type WakerIdentity } from "../api/restore-tags.ts";
import type { Elb } from "./apis.ts";
import { describeTags } from "./load-balancers.ts";
import { listTargetGroups } from "./target-groups.ts";

const WAKER_GROUP_NAME = new RegExp(`^${WAKER_GROUP_PREFIX}[0-9a-f]{24}$`);

export function hasWakerGroupName({ arn }: { arn: string }): boolean {
  return WAKER_GROUP_NAME.test(elbName(arn));
}

/** The groups that have a name such as ebb gives. */
export async function listWakerGroups(elb: Elb): ReturnType<typeof listTargetGroups> {
  return (await listTargetGroups(elb)).filter(hasWakerGroupName);
}

/** A group is ebb's only if its name is the one that its tags lead to. Any other is left out. */
export async function identifyWakerGroups<Group extends { arn: string }>(
  elb: Elb,
  groups: readonly Group[],
): Promise<(Group & { identity: WakerIdentity; tags: Tags })[]> {
  const described = await describeTags(
    elb,
    groups.map(({ arn }) => arn),
  );
  return groups.flatMap((group) => {
    const tags = described.get(group.arn) ?? {};
    const identity = identityFromTags(tags);
    const named = identity && elbName(group.arn) === wakerGroupName(identity.claim, identity, identity.appGroupArn);
    return named ? [{ ...group, identity, tags }] : [];
  });
}
