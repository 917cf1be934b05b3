# Covers every ECS service and database that is tagged stage=preview, including those that do not exist yet.
apiVersion: ebb.dev/v1alpha1
kind: CapacityClaimSet
metadata: { name: previews, namespace: shop }
spec:
  spokes: [eu-west-1]
  selector: { tags: { stage: preview } }
  # The same value of this tag makes one environment, such as previews.42, which sleeps and wakes as a whole.
  groupBy: pull-request
  template: { mode: Enforce, sleep: { after: 30m } }
