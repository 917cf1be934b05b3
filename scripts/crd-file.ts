import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { claimCrd, claimSetCrd } from "../shared/claim/crd.ts";

// Among the templates, because Helm never upgrades what is in crds/. It is plain YAML, so kubectl can apply it too.
export const CRD_FILE = fileURLToPath(new URL("../infra/charts/ebb/templates/crd.yaml", import.meta.url));

export function crdYaml(): string {
  const header = "# Generated from shared/api by `npx tsx scripts/generate-crd.ts`. Do not edit.\n";
  // Kubernetes reads YAML 1.1, in which more words are booleans.
  const options = { version: "1.1", lineWidth: 0, aliasDuplicateObjects: false } as const;
  return header + [claimCrd(), claimSetCrd()].map((crd) => stringify(crd, options)).join("---\n");
}
