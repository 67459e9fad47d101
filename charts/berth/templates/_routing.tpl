{{/* Which pods are routed, for both methods. */}}
{{- define "berth.routedObjects" -}}
namespaceSelector:
  matchExpressions:
    - {key: berth.dev/scheduler, operator: In, values: [{{ include "berth.routedName" . | quote }}]}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
objectSelector:
  matchExpressions:
    - {key: berth.dev/route, operator: NotIn, values: ["false"]}
{{- end -}}

{{- define "berth.routedRequests" -}}
- {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
{{- end -}}

{{- define "berth.routingConditions" -}}
matchConditions:
  - name: chose-no-other-scheduler
    expression: >-
      object.spec.schedulerName in ["default-scheduler", {{ include "berth.routedName" . | toJson }}]
  - name: chose-no-node
    expression: >-
      object.spec.?nodeName.orValue("") == ""
      && !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == "DaemonSet")
  {{- with .Values.routing.nodeSelector }}
  - name: chose-no-other-pool
    expression: >-
      true
      {{- range $key, $value := . }}
      && object.spec.?nodeSelector[?{{ toJson $key }}].orValue({{ toJson $value }}) == {{ toJson $value }}
      {{- end }}
  {{- end }}
  {{- if not (.Capabilities.APIVersions.Has "resource.k8s.io/v1/ResourceClaim") }}
  - name: claims-no-device
    expression: object.spec.?resourceClaims.orValue([]).size() == 0
  {{- end }}
{{- end -}}
