import type { GroupView, HostView } from "../../api/observed.ts";
import { suspendedProcess } from "../../targets/ecs-service/findings.ts";
import type { PoolInput } from "./actions.ts";

/**
 * As many of the hosts as can go, in an order that never unbalances the group's zones. It would otherwise launch a
 * replacement, and then terminate an unprotected instance in another zone, busy or not.
 */
export function inBalancedOrder(hosts: readonly HostView[], group: GroupView): HostView[] {
  if (group.suspended.includes("AZRebalance")) return [...hosts];
  const sizes = new Map<string | undefined, number>();
  for (const zone of Object.values(group.zoneOf)) sizes.set(zone, (sizes.get(zone) ?? 0) + 1);
  const waiting = [...hosts];
  const ordered: HostView[] = [];
  for (;;) {
    const most = Math.max(...sizes.values());
    const next = waiting.find((host) => sizes.get(group.zoneOf[host.instanceId]) === most);
    if (!next) return ordered;
    sizes.set(group.zoneOf[next.instanceId], most - 1);
    ordered.push(...waiting.splice(waiting.indexOf(next), 1));
  }
}

interface Removable {
  hosts: HostView[];
  /** Why some of the others stay. */
  kept: string | undefined;
}

function names(hosts: readonly HostView[]): string {
  const first = hosts.slice(0, 3).map((host) => host.instanceId);
  return first.join(", ") + (hosts.length > first.length ? ` and ${hosts.length - first.length} more` : "");
}

/** Which of the empty hosts may be terminated, in order. */
export function removable(empty: readonly HostView[], { group, provider }: PoolInput): Removable {
  if (empty.length === 0) return { hosts: [], kept: undefined };
  const suspended = suspendedProcess(group, provider.managedScaling);
  if (suspended) return { hosts: [], kept: `Empty hosts stay: ${suspended}` };

  // ECS sometimes fails to lift its own protection from an empty host. Any other protection was set by the owner.
  const owners = provider.managedProtection ? [] : empty.filter((host) => group.protectedIds.includes(host.instanceId));
  const free = empty.filter((host) => !owners.includes(host));
  const hosts = inBalancedOrder(free, group);
  const balancing = free.filter((host) => !hosts.includes(host));
  const causes = [
    owners.length > 0 && `Empty hosts stay because their owner protects them from scale-in: ${names(owners)}.`,
    balancing.length > 0 &&
      `Empty hosts stay because the group would rebalance its zones without them: ${names(balancing)}. ` +
        "Suspend its AZRebalance process to let them go.",
  ];
  return { hosts, kept: causes.filter(Boolean).join(" ") || undefined };
}
