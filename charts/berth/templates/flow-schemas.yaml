{{- /* Takes the root, a suffix, a priority level, a precedence, an API group and a resource. */}}
{{- define "berth.flowSchema" }}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  {{- include "berth.clusterMetadata" (slice . 0 2) | nindent 2 }}
spec:
  priorityLevelConfiguration: {name: {{ index . 2 }}}
  matchingPrecedence: {{ index . 3 }}
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: {{ include "berth.name" (first .) | quote }}
            namespace: {{ quote (first .).Release.Namespace }}
      resourceRules:
        - apiGroups: [{{ index . 4 | quote }}]
          resources: [{{ index . 5 | quote }}]
          verbs: ["*"]
          namespaces: ["*"]
          clusterScope: true
{{- end }}
{{- /* The levels and precedences that the API server gives to kube-scheduler. */}}
{{- if .Values.flowSchema }}
{{- if include "berth.elects" . }}
{{- include "berth.flowSchema" (list . "-lease" "leader-election" 200 "coordination.k8s.io" "leases") }}
{{- end }}
{{- include "berth.flowSchema" (list . "" "workload-high" 800 "*" "*") }}
{{- end }}
