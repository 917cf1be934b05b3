apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "ebb.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "ebb.clusterMetadata" . | nindent 2 }}
rules:
  # patch is for the finalizer. The admission policy keeps it from everything else.
  - apiGroups: [ebb.dev]
    resources: [capacityclaims, capacityclaimsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [ebb.dev]
    resources: [capacityclaims/status, capacityclaimsets/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "ebb.clusterMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ebb-bridge
subjects:
  {{- include "ebb.subjects" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "ebb.metadata" . | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [ebb-bridge]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [ebb-bridge-claims]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "ebb.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ebb-bridge
subjects:
  {{- include "ebb.subjects" . | nindent 2 }}
