# https://github.com/kedacore/http-add-on/issues/1352
name: A user who comes every five minutes keeps it awake although a monitor is declared and silent
cloud: { services: [{ capacity: fargate, minTasks: 1 }] }
claims:
  - {
      apiVersion: ebb.dev/v1alpha1,
      kind: CapacityClaim,
      metadata: { name: web, namespace: shop },
      spec:
        {
          mode: Enforce,
          spokes: [{ name: eu-west-1, cluster: apps, service: web }],
          sleep: { after: 30m },
          probes: [{ path: /healthz, userAgent: monitor, requestsPerMinute: 1 }],
        },
    }
steps:
  - { do: setTraffic, requestsPerMinute: 0.2 }
  - { at: 6h, expect: { sleeps: 0, held: 0, refused: 0, lost: 0 } }
