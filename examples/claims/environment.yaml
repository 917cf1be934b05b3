# A web service, the API that it calls, a queue worker and their database sleep and wake as a whole.
apiVersion: ebb.dev/v1alpha1
kind: CapacityClaim
metadata: { name: web, namespace: shop }
spec:
  mode: Enforce
  environment: staging
  spokes: [{ name: eu-west-1, cluster: staging, service: web }]
  dependsOn: [api]
---
apiVersion: ebb.dev/v1alpha1
kind: CapacityClaim
metadata: { name: api, namespace: shop }
spec:
  mode: Enforce
  environment: staging
  spokes: [{ name: eu-west-1, cluster: staging, service: api }]
  databases: [{ name: orders }]
---
apiVersion: ebb.dev/v1alpha1
kind: CapacityClaim
metadata: { name: worker, namespace: shop }
spec:
  mode: Enforce
  environment: staging
  spokes: [{ name: eu-west-1, cluster: staging, service: worker }]
  queues: [{ name: jobs }]
  databases: [{ name: orders }]
