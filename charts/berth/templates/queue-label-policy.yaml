{{- $isServed := .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy" }}
{{- if and $isServed (include "berth.queuesHave" (list . "labelPolicy")) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "berth.clusterMetadata" (list . "-queue-label") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # A write to pods/status can change labels too.
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods, pods/*], scope: Namespaced}
    # It matches a pod that has the label before the write or after it.
    objectSelector:
      matchExpressions:
        - {key: berth.dev/queue, operator: Exists}
  validations:
    - expression: >-
        oldObject.spec.?nodeName.orValue("") == ""
        || object.metadata.?labels[?"berth.dev/queue"] == oldObject.metadata.?labels[?"berth.dev/queue"]
      reason: Forbidden
      message: the label berth.dev/queue cannot be added, changed or removed once the pod has a node
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "berth.clusterMetadata" (list . "-queue-label") | nindent 2 }}
spec:
  policyName: {{ print (include "berth.name" .) "-queue-label" | quote }}
  validationActions: [Deny]
{{- end }}
