name: A set puts each pull request's services to sleep together, and lets go of one that loses its tag
cloud:
  services:
    - { capacity: fargate }
    - { service: web, tags: { stage: preview, pull-request: "41" } }
    - { service: admin, tags: { stage: preview, pull-request: "41" } }
claims:
  - apiVersion: ebb.dev/v1alpha1
    kind: CapacityClaimSet
    metadata: { name: previews, namespace: shop }
    spec:
      spokes: [dev]
      selector: { tags: { stage: preview } }
      groupBy: pull-request
      template: { mode: Enforce, sleep: { after: 1m } }
steps:
  - { at: 15m, expect: { desiredCount: 0 } }
  - { do: sendRequests, service: web }
  - { expect: { desiredCount: 2 }, within: 30s }
  - { do: setTags, service: admin, tags: { stage: null } }
  - { after: 20m, expect: { service: web, desiredCount: 0, lost: 0 } }
  - { expect: { service: admin, desiredCount: 2, wakerInFront: false } }
  - { do: deleteClaim, claim: previews }
  - { expect: { desiredCount: 2 }, within: 1m }
