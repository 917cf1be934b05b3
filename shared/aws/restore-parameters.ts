import {
  DeleteParametersCommand,
  GetParametersByPathCommand,
  GetParametersCommand,
  type Parameter,
  PutParameterCommand,
} from "@aws-sdk/client-ssm";
import type { ServiceName } from "../api/names.ts";
import {
  parameterName,
  parseParameter,
  RECORD_PARTS,
  RESTORE_PATH,
  type RestoreParameter,
} from "../api/restore-record.ts";
import type { Ssm } from "./apis.ts";
import { allPages } from "./paging.ts";

export function serviceParametersIn(parameters: readonly Parameter[] = []): RestoreParameter[] {
  return parameters.flatMap(({ Name = "", Value = "" }) => parseParameter(Name, Value) ?? []);
}

export async function readRestoreParameters(ssm: Ssm, service: ServiceName): Promise<RestoreParameter[]> {
  const Names = RECORD_PARTS.map((part) => parameterName(service, part));
  return serviceParametersIn((await ssm.send(new GetParametersCommand({ Names }))).Parameters);
}

/** Those of services and of databases alike. */
export function listRestoreParameters(ssm: Ssm): Promise<Parameter[]> {
  return allPages(async (NextToken?: string) => {
    const page = await ssm.send(new GetParametersByPathCommand({ Path: RESTORE_PATH, Recursive: true, NextToken }));
    return [page.Parameters, page.NextToken];
  });
}

export async function putRestoreParameter(ssm: Ssm, Name: string, Value: string): Promise<void> {
  // An account may default to the advanced tier, which is billed.
  await ssm.send(new PutParameterCommand({ Name, Value, Type: "String", Tier: "Standard", Overwrite: true }));
}

/** A parameter that is already gone is no error. */
export async function deleteRestoreParameters(ssm: Ssm, Names: string[]): Promise<void> {
  await ssm.send(new DeleteParametersCommand({ Names }));
}
