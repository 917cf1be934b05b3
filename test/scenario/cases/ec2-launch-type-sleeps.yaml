name: A service with the EC2 launch type sleeps with its hosts, beside one that has a capacity provider
cloud:
  services:
    - { service: plain-ec2, capacity: ec2, launchType: EC2 }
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
      metadata: { name: plain-ec2, namespace: shop },
      spec: { mode: Enforce, spokes: [{ name: eu-west-1, cluster: apps, service: plain-ec2 }], sleep: { after: 10m } },
    }
steps:
  - { expect: { phase: Asleep, runningTasks: 0, hosts: 0 }, within: 2h }
  - { after: 10m, do: sendRequests, count: 2 }
  - { expect: { phase: Awake, wakerInFront: false, hosts: 2, lost: 0 }, within: 20m }
