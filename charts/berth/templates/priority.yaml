{{- if not .Values.priorityClassName }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  {{- include "berth.clusterMetadata" (list . "") | nindent 2 }}
value: 1000000000
description: For Berth's own pods.
{{- end }}
