{{/* Takes the root, a suffix for the name, and the ClusterRole to give to Berth's account. */}}
{{- define "berth.clusterRoleBinding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "berth.clusterMetadata" (initial .) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ last . | quote }}}
subjects:
  - {{ include "berth.subject" (first .) }}
{{- end -}}

{{- define "berth.subject" -}}
{kind: ServiceAccount, name: {{ include "berth.name" . | quote }}, namespace: {{ quote .Release.Namespace }}}
{{- end -}}
