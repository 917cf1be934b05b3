# Three regions: under light traffic two of them sleep, and us-east-1 serves their requests.
apiVersion: ebb.dev/v1alpha1
kind: CapacityClaim
metadata:
  name: storefront
  namespace: shop
spec:
  mode: Enforce
  spokes:
    - { name: us-east-1, cluster: apps, service: storefront }
    - { name: eu-west-1, cluster: apps, service: storefront, spillTo: [us-east-1] }
    - { name: ap-northeast-1, cluster: apps, service: storefront, spillTo: [us-east-1, eu-west-1] }
  sleep:
    policy: Fixed
    after: 15m
  spill:
    belowRequestsPerMinute: 100
