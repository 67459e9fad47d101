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

{{/* Takes plugins from plugins.yaml, one of their fields, the verbs for what it lists, and the
resources by API group that get those verbs anyway. */}}
{{- define "berth.pluginRules" -}}
{{- $byGroup := last . -}}
{{- range $plugin := first . }}{{ range $group, $resources := get $plugin (index $ 1) -}}
  {{- $_ := set $byGroup $group (concat (get $byGroup $group | default list) $resources | uniq) -}}
{{- end }}{{ end -}}
{{- range $group, $resources := $byGroup }}
  - {apiGroups: [{{ quote $group }}], resources: [{{ sortAlpha $resources | join ", " }}], verbs: [{{ index $ 2 }}]}
{{- end }}
{{- end -}}
