{{- define "berth.federates" -}}
{{- if dig "enabled" false (.Values.federation | default dict) }}true{{ end -}}
{{- end -}}

{{/* Its values, as JSON. After an older chart, --reuse-values has only those that the user sets. */}}
{{- define "berth.federation" -}}
{{- $defaults := dict "strategy" "spread" "startTimeout" "5m" "replicas" 2 "resources" (dict "requests" (dict "cpu" "100m" "memory" "256Mi")) -}}
{{- range $field, $value := .Values.federation }}{{ $_ := set $defaults $field $value }}{{ end -}}
{{- toJson $defaults -}}
{{- end -}}

{{- define "berth.checkFederation" -}}
{{- $federation := include "berth.federation" . | fromJson -}}
{{- if and .Values.metrics.enabled (gt (len (include "berth.name" .)) 52) -}}
  {{- fail "the release's name is too long for the federation's Service; use at most 46 characters" -}}
{{- end -}}
{{- if not (include "berth.seconds" (list $federation.startTimeout 0) | float64) -}}
  {{- fail "federation.startTimeout must be above zero" -}}
{{- end -}}
{{- include "berth.checkResources" (list $federation.resources "federation.resources") -}}
{{- end -}}
