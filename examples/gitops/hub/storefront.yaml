apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: { name: storefront, namespace: argocd }
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - list:
        elements:
          - { stage: dev, namespace: shop-dev }
          - { stage: production, namespace: shop }
  # Deleting this file by mistake must not take production with it.
  syncPolicy: { preserveResourcesOnDeletion: true }
  template:
    metadata: { name: "storefront-{{.stage}}" }
    spec:
      project: shop
      source:
        repoURL: https://git.example.com/platform/gitops.git
        targetRevision: main
        path: storefront/deploy
        helm:
          releaseName: storefront
          parameters:
            - { name: stage, value: "{{.stage}}" }
      destination: { server: https://kubernetes.default.svc, namespace: "{{.namespace}}" }
      syncPolicy:
        automated: { prune: true, selfHeal: true }
        # On a first install, ebb's kinds arrive late. With refresh, each try takes the newest commit.
        retry: { limit: -1, refresh: true, backoff: { duration: 2s, factor: 2, maxDuration: 1m } }
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: { name: storefront-previews, namespace: argocd }
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - pullRequest:
        requeueAfterSeconds: 120
        github:
          api: https://git.example.com/api/v3
          owner: platform
          repo: gitops
          labels: [preview]
          # The repository's credential, which ebb copies from hub.cluster.git.secret.
          tokenRef: { secretName: ebb-git, key: password }
  template:
    metadata: { name: "storefront-pr-{{.number}}" }
    spec:
      project: shop-previews
      source:
        repoURL: https://git.example.com/platform/gitops.git
        targetRevision: "{{.head_sha}}"
        path: storefront/deploy
        helm:
          releaseName: "storefront-pr-{{.number}}"
          parameters:
            - { name: stage, value: preview }
            - { name: waitForKinds, value: "true" }
            - { name: stages.preview.tag, value: "{{.head_short_sha_7}}", forceString: true }
            - { name: stages.preview.service.host, value: "pr-{{.number}}.preview.example.com" }
            - { name: stages.preview.service.tags.pull-request, value: "{{.number}}", forceString: true }
      destination: { server: https://kubernetes.default.svc, namespace: shop-previews }
      syncPolicy:
        automated: { prune: true, selfHeal: true }
        # While it retries, Argo CD neither moves to a pull request's next commit nor deletes its application.
        # So a preview gives up soon, and its chart waits for ebb's kinds instead.
        retry: { limit: 3, backoff: { duration: 2s, factor: 2 } }
