# RBAC cannot allow a finalizer's patch without allowing every other.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "ebb.clusterMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [ebb.dev]
        apiVersions: ["*"]
        resources: [capacityclaims, capacityclaimsets]
        operations: [UPDATE]
  matchConditions:
    - name: by-the-bridge
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:ebb-bridge'
  validations:
    - expression: object.spec == oldObject.spec
      message: The bridge may not change a claim's spec.
    - expression: >-
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?finalizers.orValue([]).filter(name, name != 'ebb.dev/restore-services') ==
        oldObject.metadata.?finalizers.orValue([]).filter(name, name != 'ebb.dev/restore-services')
      message: The bridge may change no metadata but its own finalizer.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "ebb.clusterMetadata" . | nindent 2 }}
spec:
  policyName: ebb-bridge
  validationActions: [Deny]
