# A new listener rule takes time to reach every node. Tasks that stop before then leave requests with nowhere to go.
name: Tasks stop only after the waker's rule has settled
cloud:
  services: [{ capacity: fargate, join: false }]
  timings: { ruleSpread: 30s }
claims: [claims/web.yaml]
steps:
  - { expect: { wakerInFront: true }, within: 30m }
  - { after: 10s, do: sendRequests }
  - { expect: { direct: 1, lost: 0 } }
  - { expect: { phase: Diverting, desiredCount: 2, healthyTargets: 2 }, for: 1m45s }
  - { expect: { phase: Asleep, lost: 0 }, within: 40m }
