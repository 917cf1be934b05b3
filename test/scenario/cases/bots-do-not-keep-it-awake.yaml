name: Scanners and crawlers neither keep a service awake nor wake it, and a person does both
cloud:
  services:
    - { capacity: fargate, accessLogs: true }
claims:
  - {
      apiVersion: ebb.dev/v1alpha1,
      kind: CapacityClaim,
      metadata: { name: web, namespace: shop },
      spec:
        {
          mode: Enforce,
          spokes: [{ name: eu-west-1, cluster: apps, service: web }],
          ignore: [{ agents: [crawlers] }, { path: "/.env*" }],
          sleep: { after: 15m },
        },
    }
steps:
  - { do: setTraffic, requestsPerMinute: 0.2, path: /robots.txt, userAgent: "Googlebot/2.1" }
  - { do: setTraffic, requestsPerMinute: 0.5, path: /.env.local }
  - { expect: { phase: Asleep }, within: 1h }
  - { expect: { wakes: 0 }, for: 6h }
  - { do: setTraffic, requestsPerMinute: 0.2, path: /orders }
  - { expect: { phase: Awake }, within: 15m }
  - { expect: { sleeps: 1, lost: 0 }, for: 4h }
