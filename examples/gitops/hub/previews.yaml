# Every pull request's services sleep and wake together. The chart only tags them.
apiVersion: ebb.dev/v1alpha1
kind: CapacityClaimSet
metadata:
  name: previews
  namespace: shop-previews
  annotations:
    # One broken pull request makes the set not ready, and should not do the same to the root application.
    argocd.argoproj.io/ignore-healthcheck: "true"
spec:
  spokes: [eu-west-1]
  selector: { tags: { stage: preview } }
  groupBy: pull-request
  template: { mode: Enforce, sleep: { after: 10m } }
---
# It has no pull-request tag, so it stops after the last preview sleeps, and starts when any of them wakes.
apiVersion: ebb.dev/v1alpha1
kind: ApplicationEnvironment
metadata:
  name: previews
  namespace: shop-previews
  annotations:
    argocd.argoproj.io/sync-options: Prune=confirm,Delete=confirm
spec:
  cloud: aws
  region: eu-west-1
  database: { type: postgres, tags: { stage: preview } }
