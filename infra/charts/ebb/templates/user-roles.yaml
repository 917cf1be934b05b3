apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ebb-claim-viewer
  labels:
    {{- include "ebb.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [ebb.dev]
    resources: [capacityclaims, capacityclaimsets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ebb-claim-editor
  labels:
    {{- include "ebb.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: {{ .Values.editorsMayClaim | quote }}
rules:
  - apiGroups: [ebb.dev]
    resources: [capacityclaims, capacityclaimsets]
    verbs: [get, list, watch, create, update, patch, delete]
