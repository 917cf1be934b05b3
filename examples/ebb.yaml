# A hub and three spokes, all built by ebb. The accounts, names and ARNs are made up.
# docs/reference/ebb-yaml.md describes every field.
version: 1

hub:
  account: "111111111111"
  region: us-east-2
  cluster:
    admins:
      - arn:aws:iam::111111111111:role/platform-admin
    git:
      url: https://git.example.com/platform/gitops.git
      path: hub
      secret: ebb/git
    credentials:
      - { name: gcp, secret: ebb/gcp }
      - { name: azure, secret: ebb/azure }

operations:
  alarmEmails: [oncall@example.com]

spokes:
  - name: us-east-1
    account: "222222222222"
    region: us-east-1
    residency: global
    namespaces: [shop, finance]
    network: { cidr: 10.1.0.0/16 }
    loadBalancers:
      - name: edge
        origin: https://us-east-1.origin.example.com
        spillFrom: [eu-west-1, ap-northeast-1]
        create:
          certificates:
            - arn:aws:acm:us-east-1:222222222222:certificate/11111111-aaaa-4aaa-8aaa-111111111111
          hostNames: ["*.example.com"]

  - name: eu-west-1
    account: "222222222222"
    region: eu-west-1
    residency: global
    namespaces: [shop, shop-dev, shop-previews, finance]
    network: { cidr: 10.2.0.0/16 }
    loadBalancers:
      - name: edge
        origin: https://eu-west-1.origin.example.com
        spillFrom: [us-east-1, ap-northeast-1]
        create:
          certificates:
            - arn:aws:acm:eu-west-1:222222222222:certificate/22222222-bbbb-4bbb-8bbb-222222222222
          hostNames: ["*.example.com", "*.dev.example.com", "*.preview.example.com"]

  - name: ap-northeast-1
    account: "333333333333"
    region: ap-northeast-1
    residency: global
    namespaces: [shop]
    network: { cidr: 10.3.0.0/16 }
    loadBalancers:
      - name: edge
        origin: https://ap-northeast-1.origin.example.com
        spillFrom: [us-east-1, eu-west-1]
        create:
          certificates:
            - arn:aws:acm:ap-northeast-1:333333333333:certificate/33333333-cccc-4ccc-8ccc-333333333333
          hostNames: ["*.example.com"]

# Leave this out if something else creates your services.
platform:
  zones:
    - { name: example.com, id: Z0123456789EXAMPLE, account: "222222222222", namespaces: [shop] }
    - { name: dev.example.com, id: Z1234567890EXAMPLE, account: "222222222222", namespaces: [shop-dev] }
    # A pull request has not been reviewed yet, so it cannot ask for a name in production's zone.
    - { name: preview.example.com, id: Z2345678901EXAMPLE, account: "222222222222", namespaces: [shop-previews] }
  repositories:
    - { name: storefront, account: "222222222222", namespaces: [shop, shop-dev, shop-previews] }
    - { name: reports, account: "222222222222", namespaces: [shop] }
  aws:
    - account: "222222222222"
      namespaces: [shop, shop-dev, shop-previews, platform]
      regions: [eu-west-1, us-east-1]
  gcp:
    - project: example-project
      credential: gcp
      namespaces: [shop, platform]
      regions: [europe-west1]
  azure:
    - subscription: 00000000-0000-0000-0000-000000000001
      tenant: 00000000-0000-0000-0000-000000000002
      credential: azure
      namespaces: [shop, platform]
      regions: [westeurope]
