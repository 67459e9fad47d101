{{- /* Takes the root, a suffix for the name, and a component. */}}
{{- define "berth.disruptionBudget" -}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "berth.metadata" (initial .) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "berth.selector" (list (first .) (last .)) | nindent 6 }}
{{- end }}
{{- if .Values.disruptionBudget }}
{{ include "berth.disruptionBudget" (list . "" "scheduler") }}
{{- end }}
