repository: 222222222222.dkr.ecr.eu-west-1.amazonaws.com/storefront

# Any field of an EdgeService. Each stage's own `service` is laid over it.
service:
  healthPath: /healthz
  env:
    GREETING: Welcome
  spokes:
    - name: eu-west-1

stages:
  dev:
    tag: "9b2f6c1"
    service:
      host: shop.dev.example.com
      scaling: { minTasks: 1 }
      capacity: { mode: Enforce }
    # Any field of an ApplicationEnvironment.
    environment:
      cloud: aws
      region: eu-west-1
      database: { type: postgres }

  production:
    # To promote, copy dev's tag here.
    tag: "4e07d3a"
    service:
      host: shop.example.com
      size: medium
      capacity: { mode: Enforce }
      spokes:
        - { name: eu-west-1, spillTo: [us-east-1] }
        - { name: us-east-1, spillTo: [eu-west-1] }
    environment:
      cloud: aws
      region: eu-west-1
      database: { type: postgres, size: medium }

  # Argo CD sets the image's tag, the host and the service's pull-request tag.
  preview:
    service:
      scaling: { minTasks: 1, maxTasks: 2 }
      # hub/previews.yaml has the database, and the set that says when both sleep.
      environment: previews
      ownClaim: false
      tags: { stage: preview }
