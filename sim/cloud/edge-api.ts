import type * as CloudFront from "@aws-sdk/client-cloudfront";
import type * as Accelerator from "@aws-sdk/client-global-accelerator";
import type * as Route53 from "@aws-sdk/client-route-53";
import type * as Waf from "@aws-sdk/client-wafv2";
import { awsError, type Operations, page, type Reply } from "./api.ts";
import type { LoadBalancer } from "./elb.ts";

/** What stands in front of an account's load balancers. It is described, and routes nothing. */
export interface Edge {
  aliases: { name: string; to: LoadBalancer; evaluateTargetHealth: boolean }[];
  /** How many records each has, by id. They are listed before the zone of the aliases. */
  otherZones: Map<string, number>;
  accelerated: LoadBalancer[];
  firewalled: LoadBalancer[];
  distributions: { Id: string; Enabled: boolean; origins: CloudFront.Origin[] }[];
}

const ALIAS_ZONE = "/hostedzone/Z1";

function aliasRecord({ name, to, evaluateTargetHealth }: Edge["aliases"][number]): Route53.ResourceRecordSet {
  const DNSName = `dualstack.${to.dnsName}.`;
  return {
    Name: `${name}.`,
    Type: "A",
    AliasTarget: { HostedZoneId: "Z2", DNSName, EvaluateTargetHealth: evaluateTargetHealth },
  };
}

export function route53Api({ aliases, otherZones }: Edge): Operations {
  const recordsIn = (zone = ""): Route53.ResourceRecordSet[] => {
    if (zone === ALIAS_ZONE) return aliases.map(aliasRecord);
    const length = otherZones.get(zone);
    if (length === undefined) throw awsError("NoSuchHostedZone", `No hosted zone found with ID: ${zone}`);
    return Array.from({ length }, (_, index) => ({ Name: `r${index}.example.test.`, Type: "TXT" }));
  };
  return {
    ListHostedZones({ Marker }: Route53.ListHostedZonesCommandInput): Partial<Route53.ListHostedZonesCommandOutput> {
      const ids = [...otherZones.keys(), ALIAS_ZONE];
      const start = Marker ? ids.indexOf(Marker) : 0;
      if (start < 0) throw awsError("InvalidInput", "The marker is not valid.");
      const HostedZones = ids
        .slice(start, start + 100)
        .map((Id) => ({ Id, Name: "example.test.", CallerReference: "" }));
      return { HostedZones, IsTruncated: start + 100 < ids.length, NextMarker: ids[start + 100] };
    },

    ListResourceRecordSets(
      input: Route53.ListResourceRecordSetsCommandInput,
    ): Partial<Route53.ListResourceRecordSetsCommandOutput> {
      const records = recordsIn(input.HostedZoneId);
      const start = Math.max(
        0,
        records.findIndex(({ Name }) => Name === input.StartRecordName),
      );
      const next = records[start + 300];
      return {
        ResourceRecordSets: records.slice(start, start + 300),
        IsTruncated: next !== undefined,
        NextRecordName: next?.Name,
        NextRecordType: next?.Type,
      };
    },
  };
}

export function acceleratorApi({ accelerated }: Edge): Operations {
  return {
    ListAccelerators(): Reply<Accelerator.ListAcceleratorsCommandOutput> {
      return { Accelerators: accelerated.length > 0 ? [{ AcceleratorArn: "accelerator", Name: "front" }] : [] };
    },

    ListListeners(): Reply<Accelerator.ListListenersCommandOutput> {
      return { Listeners: [{ ListenerArn: "accelerator/listener" }] };
    },

    ListEndpointGroups(): Reply<Accelerator.ListEndpointGroupsCommandOutput> {
      return { EndpointGroups: [{ EndpointDescriptions: accelerated.map(({ arn }) => ({ EndpointId: arn })) }] };
    },
  };
}

export function cloudFrontApi({ distributions }: Edge): Operations {
  return {
    ListDistributions({
      Marker,
    }: CloudFront.ListDistributionsCommandInput): Reply<CloudFront.ListDistributionsCommandOutput> {
      const [items, NextMarker] = page(distributions, Marker, 100);
      const Items = items.map(({ origins, ...rest }) => ({
        ...rest,
        Origins: { Quantity: origins.length, Items: origins },
      }));
      const list = { Items, Quantity: Items.length, IsTruncated: NextMarker !== undefined, NextMarker };
      return { DistributionList: list as CloudFront.DistributionList };
    },
  };
}

export function wafApi({ firewalled }: Edge): Operations {
  return {
    GetWebACLForResource(input: Waf.GetWebACLForResourceCommandInput): Reply<Waf.GetWebACLForResourceCommandOutput> {
      return firewalled.some(({ arn }) => arn === input.ResourceArn) ? { WebACL: { Name: "front" } as Waf.WebACL } : {};
    },
  };
}
