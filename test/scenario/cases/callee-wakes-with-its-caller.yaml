name: A service that only Service Connect reaches sleeps after its caller, and is up in time for the first request
cloud:
  services:
    - { capacity: fargate, idleTimeout: 2m }
    - { service: web, calls: [pricing] }
    - { service: pricing, loadBalancer: none }
claims:
  - {
      apiVersion: ebb.dev/v1alpha1,
      kind: CapacityClaim,
      metadata: { name: web, namespace: shop },
      spec: { mode: Enforce, spokes: [{ name: eu-west-1, cluster: apps, service: web }], sleep: { after: 10m } },
    }
  - {
      apiVersion: ebb.dev/v1alpha1,
      kind: CapacityClaim,
      metadata: { name: pricing, namespace: shop },
      spec: { mode: Enforce, spokes: [{ name: eu-west-1, cluster: apps, service: pricing }], sleep: { after: 10m } },
    }
steps:
  - { expect: { phase: Asleep }, within: 1h }
  - { after: 2h, do: sendRequests, service: web }
  - { service: web, expect: { held: 1, refused: 0, lost: 0 }, within: 2m }
  - { service: pricing, expect: { healthyTargets: { atLeast: 1 } } }
