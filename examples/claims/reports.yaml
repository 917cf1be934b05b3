# One region: the service goes to zero after half an hour of silence, and a request brings it back.
apiVersion: ebb.dev/v1alpha1
kind: CapacityClaim
metadata:
  name: reports
  namespace: finance
spec:
  mode: Enforce
  spokes:
    - { name: eu-west-1, cluster: apps, service: reports }
  sleep:
    policy: Fixed
    after: 30m
