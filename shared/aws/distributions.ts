import { ListDistributionsCommand, type Origin } from "@aws-sdk/client-cloudfront";
import { SECOND } from "../api/time.ts";
import type { CloudFront } from "./apis.ts";
import { allPages } from "./paging.ts";
import { required } from "./replies.ts";

const DEFAULT_RESPONSE_TIMEOUT_SECONDS = 30;

export interface DistributionOrigin {
  distribution: string;
  id: string;
  domainName: string;
  /** How long CloudFront waits for the first byte of an answer. */
  responseTimeoutMs: number;
  /** How long it waits for the whole answer, if that has a limit. */
  completionTimeoutMs: number | undefined;
}

function originOf(distribution: string, origin: Origin): DistributionOrigin {
  const { CustomOriginConfig, VpcOriginConfig, ResponseCompletionTimeout: completion } = origin;
  const seconds = (CustomOriginConfig ?? VpcOriginConfig)?.OriginReadTimeout ?? DEFAULT_RESPONSE_TIMEOUT_SECONDS;
  return {
    distribution,
    id: required(origin.Id, "origin id"),
    domainName: required(origin.DomainName, "DomainName"),
    responseTimeoutMs: seconds * SECOND,
    completionTimeoutMs: completion ? completion * SECOND : undefined,
  };
}

/** The origins of the account's enabled distributions. */
export async function listOrigins(cloudFront: CloudFront): Promise<DistributionOrigin[]> {
  const distributions = await allPages(async (Marker?: string) => {
    const { DistributionList: page } = await cloudFront.send(new ListDistributionsCommand({ Marker }));
    return [page?.Items, page?.IsTruncated ? page.NextMarker : undefined];
  });
  return distributions
    .filter(({ Enabled }) => Enabled)
    .flatMap(({ Id, Origins }) =>
      (Origins?.Items ?? []).map((each) => originOf(required(Id, "distribution id"), each)),
    );
}
