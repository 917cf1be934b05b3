import type { RenderableProps, VNode } from "preact";
import { RANGES, type RangeName } from "../../console/protocol.ts";
import { Toggle } from "../controls.tsx";
import type { Route } from "./route.ts";

/** Pools, wakers and the fleet as a whole have entries in the trail too, but no page. */
export function ClaimLink({ claim }: { claim: string }): VNode {
  const [, namespace, name] = /^([^:/]+\/)(.+)$/.exec(claim) ?? [];
  if (!name) return <span>{claim}</span>;
  return (
    <a class="claim-link" href={`#/claim/${claim}`}>
      <span>{namespace}</span>
      {name}
    </a>
  );
}

export function RangeToggle({ route, range }: { route: Route; range: RangeName }): VNode {
  const choices = Object.keys(RANGES).map((name): [string, string] => [name, name]);
  return <Toggle label="How far back" value={range} choices={choices} onChange={(to) => route.set("range", to)} />;
}

export function Bar({ share }: { share: number }): VNode {
  return (
    <span class="bar">
      <span style={{ width: `${100 * Math.max(0, share)}%` }} />
    </span>
  );
}

export function Heading({ title, beside, children }: RenderableProps<{ title: string; beside?: VNode }>): VNode {
  return (
    <div class="row spread heading">
      <div class="row">
        <h1 tabIndex={-1}>{title}</h1>
        {beside}
      </div>
      {children}
    </div>
  );
}

export function Loading(): VNode {
  return <p class="empty">Loading…</p>;
}
