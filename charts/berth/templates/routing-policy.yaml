{{- if eq (include "berth.routingMethod" .) "policy" }}
apiVersion: {{ include "berth.policyApi" . }}
kind: MutatingAdmissionPolicy
metadata:
  {{- include "berth.clusterMetadata" (list . "") | nindent 2 }}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      {{- include "berth.routedRequests" . | nindent 6 }}
    {{- include "berth.routedObjects" . | nindent 4 }}
  {{- include "berth.routingConditions" . | nindent 2 }}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: "add", path: "/spec/schedulerName", value: {{ include "berth.routedName" . | toJson }}}]
          {{- with .Values.routing.nodeSelector }}
          + (has(object.spec.nodeSelector) ? [] : [JSONPatch{op: "add", path: "/spec/nodeSelector", value: {}}])
          {{- range $key, $value := . }}
          + [JSONPatch{op: "add", path: {{ replace "/" "~1" $key | print "/spec/nodeSelector/" | toJson }}, value: {{ toJson $value }}}]
          {{- end }}
          {{- end }}
          {{- with .Values.routing.tolerations }}
          + (has(object.spec.tolerations) ? [] : [JSONPatch{op: "add", path: "/spec/tolerations", value: []}])
          {{- range . }}
          + [JSONPatch{op: "add", path: "/spec/tolerations/-", value: {{ toJson . }}}]
          {{- end }}
          {{- end }}
---
apiVersion: {{ include "berth.policyApi" . }}
kind: MutatingAdmissionPolicyBinding
metadata:
  {{- include "berth.clusterMetadata" (list . "") | nindent 2 }}
spec:
  policyName: {{ include "berth.name" . | quote }}
{{- end }}
