{{- /* An account of its own: the scheduler reads no Secret, and this one touches no pod. */}}
{{- if include "berth.federates" . }}
{{- $name := print (include "berth.name" .) "-federation" }}
{{- $own := list . "-federation" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "berth.metadata" $own | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "berth.clusterMetadata" $own | nindent 2 }}
rules:
  - {apiGroups: [berth.dev], resources: [memberclusters], verbs: [list, watch]}
  - {apiGroups: [berth.dev], resources: [memberclusters/status], verbs: [patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, patch]}
  - {apiGroups: [batch], resources: [jobs/status], verbs: [update]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
  # Its UID tells this hub's copies from another's.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  {{- if .Values.metrics.enabled }}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "berth.metadata" $own | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  # RBAC cannot limit create to a name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [berth-federation], verbs: [get, update]}
{{- range $kind, $metadata := dict "ClusterRole" "berth.clusterMetadata" "Role" "berth.metadata" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include $metadata $own | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote $name }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
