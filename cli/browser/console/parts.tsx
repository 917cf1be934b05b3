import type { RenderableProps, VNode } from "preact";
import type { ClaimSummary } from "../../../shared/operate/status.ts";
import { RANGES, type RangeName } from "../../console/protocol.ts";
import { Toggle } from "../controls.tsx";
import { type Route, withParams } from "./route.ts";

/** Sets, pools, wakers and the fleet as a whole have entries in the trail too, but no page. */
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

/** Each leads to the fleet's list of the claims that share it. */
export function Groups({ claim }: { claim: ClaimSummary }): VNode {
  const link = (kind: "set" | "environment"): VNode | undefined => {
    const id = claim[kind];
    return id === undefined ? undefined : (
      <a class="badge" href={withParams("#/", { [kind]: id })}>
        {kind} {id.slice(id.indexOf("/") + 1)}
      </a>
    );
  };
  return (
    <>
      {link("set")} {link("environment")}
    </>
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
