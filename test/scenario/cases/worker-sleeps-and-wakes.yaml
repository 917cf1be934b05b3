name: A queue worker sleeps when its queue is empty, finishes long jobs, and wakes after a silent night
cloud:
  services:
    - { capacity: fargate, loadBalancer: none, queue: jobs, jobTime: 25m }
claims:
  - {
      apiVersion: ebb.dev/v1alpha1,
      kind: CapacityClaim,
      metadata: { name: worker, namespace: shop },
      spec:
        {
          mode: Enforce,
          spokes: [{ name: eu-west-1, cluster: apps, service: worker }],
          queues: [{ name: jobs }],
          sleep: { after: 10m },
        },
    }
steps:
  - { at: 1m, do: sendMessages, count: 1 }
  - { expect: { phase: Asleep, jobsDone: 1, jobsKilled: 0 }, within: 1h }
  - { at: 10h, do: sendMessages, count: 2 }
  - { expect: { desiredCount: { atLeast: 1 } }, within: 30s }
  - { expect: { phase: Asleep, jobsDone: 3, jobsKilled: 0 }, within: 2h }
