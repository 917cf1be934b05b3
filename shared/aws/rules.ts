import {
  type Action,
  CreateRuleCommand,
  DeleteRuleCommand,
  DescribeRulesCommand,
  type Rule,
  type RuleCondition,
  type SourceIpAddressTypeEnum,
} from "@aws-sdk/client-elastic-load-balancing-v2";
import { TAGS } from "../api/names.ts";
import { type Condition, DEFAULT_PRIORITY, type NewRule, type RuleView } from "../api/observed.ts";
import type { Elb } from "./apis.ts";
import { allPages } from "./paging.ts";
import { required, tagList, unless } from "./replies.ts";

// DescribeRules gives host and path values twice, at the top and in the config; CreateRule refuses both at once.
function conditionView(condition: RuleCondition): Condition {
  const patterns = condition.HostHeaderConfig ?? condition.PathPatternConfig ?? condition.HttpHeaderConfig;
  const plain = patterns ?? condition.HttpRequestMethodConfig ?? condition.SourceIpConfig;
  const query = (condition.QueryStringConfig?.Values ?? []).map((pair) => ({ key: pair.Key, value: pair.Value ?? "" }));
  return {
    field: required(condition.Field, "condition field"),
    header: condition.HttpHeaderConfig?.HttpHeaderName,
    values: (plain?.Values ?? condition.Values ?? []).toSorted(),
    regexes: (patterns?.RegexValues ?? condition.RegexValues ?? []).toSorted(),
    query: inFixedOrder(query),
    addressType: condition.SourceIpConfig?.IpAddressType,
  };
}

function inFixedOrder<Item>(items: Item[]): Item[] {
  return items.toSorted((one, other) => (JSON.stringify(one) < JSON.stringify(other) ? -1 : 1));
}

function conditionInput({ field: Field, header, values, regexes, query, addressType }: Condition): RuleCondition {
  const Values = values.length > 0 ? values : undefined;
  const patterns = { Values, RegexValues: regexes.length > 0 ? regexes : undefined };
  switch (Field) {
    case "host-header":
      return { Field, HostHeaderConfig: patterns };
    case "path-pattern":
      return { Field, PathPatternConfig: patterns };
    case "http-header":
      return { Field, HttpHeaderConfig: { HttpHeaderName: header, ...patterns } };
    case "http-request-method":
      return { Field, HttpRequestMethodConfig: { Values } };
    case "source-ip":
      return { Field, SourceIpConfig: { Values, IpAddressType: addressType as SourceIpAddressTypeEnum | undefined } };
    case "query-string":
      return { Field, QueryStringConfig: { Values: query.map(({ key, value }) => ({ Key: key, Value: value })) } };
    default:
      throw new Error(`A ${Field} condition cannot be copied.`);
  }
}

type Steps = Pick<Rule, "Actions" | "Transforms">;

/** A copy numbers its actions anew. */
function withoutOrder({ Actions = [], Transforms }: Steps): Steps {
  const ordered = Actions.toSorted((one, other) => (one.Order ?? 0) - (other.Order ?? 0));
  return {
    Actions: ordered.map(({ Order: _, ...action }) => action),
    Transforms: Transforms?.length ? Transforms : undefined,
  };
}

function ruleView(rule: Rule, listenerArn: string): RuleView {
  const actions = rule.Actions ?? [];
  const forward = actions.find((action) => action.Type === "forward");
  const weighted = forward?.ForwardConfig?.TargetGroups ?? [];
  const targets = weighted.length > 0 ? weighted : [{ TargetGroupArn: forward?.TargetGroupArn, Weight: 1 }];
  const steps: Steps = { Actions: actions.filter((action) => action !== forward), Transforms: rule.Transforms };
  const others = [...(steps.Actions ?? []), ...(steps.Transforms ?? [])];
  return {
    arn: required(rule.RuleArn, "RuleArn"),
    listenerArn,
    priority: rule.IsDefault ? DEFAULT_PRIORITY : Number(rule.Priority),
    conditions: inFixedOrder((rule.Conditions ?? []).map(conditionView)),
    // A lone group gets everything whatever its weight says.
    forwardsTo: targets
      .filter((each) => targets.length === 1 || each.Weight !== 0)
      .flatMap((each) => each.TargetGroupArn ?? []),
    groups: targets.flatMap((each) => each.TargetGroupArn ?? []),
    otherActions: others.map((each) => each.Type ?? "unknown"),
    steps: forward && others.length > 0 ? JSON.stringify(withoutOrder(steps)) : undefined,
  };
}

/** In the order of evaluation. A listener that is gone has no rules. */
export async function describeRules(elb: Elb, ListenerArn: string): Promise<RuleView[]> {
  const rules = await allPages(async (Marker?: string) => {
    const command = new DescribeRulesCommand({ ListenerArn, Marker, PageSize: 400 });
    const page = await unless(elb.send(command), "ListenerNotFoundException");
    return [page?.Rules, page?.NextMarker];
  });
  return rules.map((rule) => ruleView(rule, ListenerArn)).sort((one, other) => one.priority - other.priority);
}

export async function createRule(elb: Elb, claim: string, rule: NewRule): Promise<void> {
  const { Actions = [], Transforms }: Steps = JSON.parse(rule.steps ?? "{}");
  const actions: Action[] = [...Actions, { Type: "forward", TargetGroupArn: rule.wakerGroupArn }];
  await elb.send(
    new CreateRuleCommand({
      ListenerArn: rule.listenerArn,
      Priority: rule.priority,
      Conditions: rule.conditions.map(conditionInput),
      Actions: Actions.length > 0 ? actions.map((action, index) => ({ ...action, Order: index + 1 })) : actions,
      Transforms,
      Tags: tagList({ [TAGS.claim]: claim }),
    }),
  );
}

export async function deleteRule(elb: Elb, RuleArn: string): Promise<void> {
  await unless(elb.send(new DeleteRuleCommand({ RuleArn })), "RuleNotFoundException");
}
