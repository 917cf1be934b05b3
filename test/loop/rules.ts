// What owners do to their listener rules.

import { fixedResponse } from "../../sim/cloud/elb.ts";

export const path = (...Values) => [{ Field: "path-pattern", PathPatternConfig: { Values } }];
export const host = (...Values) => [{ Field: "host-header", HostHeaderConfig: { Values } }];

export function addRule(web, priority, conditions, actions = fixedResponse(403)) {
  return web.region.elb.addRule(web.listener, { priority, conditions, actions, tags: {} });
}

export const withRule = (change) => (web) =>
  web.region.elb.setRules(
    web.listener,
    web.listener.rules.map((rule) => (rule === web.rule ? { ...rule, ...change(web) } : rule)),
  );

export const withStep = (Type) => withRule(({ rule }) => ({ actions: [{ Type }, ...rule.actions] }));

export const rewriting = withRule(() => ({
  transforms: [{ Type: "url-rewrite", UrlRewriteConfig: { Rewrites: [{ Regex: "^/v1", Replace: "" }] } }],
}));

/** Gives a tenth of the requests to another service's group. */
export const splitting = (other = "other") =>
  withRule(({ group }) => {
    const TargetGroups = [
      { TargetGroupArn: group.arn, Weight: 9 },
      { TargetGroupArn: other, Weight: 1 },
    ];
    return { actions: [{ Type: "forward", ForwardConfig: { TargetGroups } }] };
  });
