import * as z from "zod";
import { textLike } from "./fields.ts";

export const account = z
  .preprocess(
    (value) => (typeof value === "number" && String(value).length === 12 ? String(value) : value),
    textLike(/^\d{12}$/, "an AWS account id", "Write its 12 digits in quotes."),
  )
  .describe("The AWS account's id, in quotes.");

export const region = textLike(/^[a-z]{2,4}(-[a-z]+)+-\d$/, "an AWS region", "Write one such as eu-west-1.").describe(
  "The AWS region.",
);

export const vpcId = textLike(/^vpc-[0-9a-f]{8,17}$/, "a VPC id", "Write one such as vpc-0a1b2c3d.").describe(
  "The VPC's id.",
);
export const subnetId = textLike(/^subnet-[0-9a-f]{8,17}$/, "a subnet id", "Write one such as subnet-0a1b2c3d.");
export const securityGroupId = textLike(/^sg-[0-9a-f]{8,17}$/, "a security group id", "Write one such as sg-0a1b2c3d.");

export const OCTET = "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";

export const addressRange = textLike(
  new RegExp(`^(${OCTET}\\.){3}${OCTET}/(3[0-2]|[12]?\\d)$`),
  "an address range",
  "Write one such as 10.8.0.0/22.",
);

export const vpcRange = textLike(
  new RegExp(`^(10\\.${OCTET}|172\\.(1[6-9]|2\\d|3[01])|192\\.168)\\.0\\.0/16$`),
  "a private /16",
  "Write one such as 10.20.0.0/16.",
).describe("The new VPC's private /16; 10.0.0.0/16 by default. VPCs may overlap. A change replaces the subnets.");

export const zoneIds = z
  .array(textLike(/^[a-z]+\d-az\d$/, "an Availability Zone id", "Write the id, such as use1-az1, not the name."))
  .min(2)
  .max(3)
  .refine((zones) => new Set(zones).size === zones.length, { error: "names a zone twice. Remove one." })
  .describe("The new VPC's Availability Zones, by id; two by default. A change replaces the subnets.");

export function rangeUpTo(most: number): z.ZodType<{ from: number; to: number }> {
  const bound = z.int().min(1).max(most);
  return z
    .strictObject({ from: bound.describe("The first."), to: bound.describe("The last.") })
    .refine((range) => range.from <= range.to, { path: ["to"], error: 'is below "from". Swap them.' });
}

/** Reports a problem that only several fields together reveal. */
export type Refuse = (path: PropertyKey[], message: string) => void;

export const taggedImage = textLike(/^[^\s@]+:\w[\w.-]{0,127}$/, "an image with a tag", "Write REPOSITORY:TAG.");
