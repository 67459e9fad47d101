{{- $name := include "berth.name" . }}
{{- $metrics := .Values.metrics }}
{{- $labels := merge (include "berth.labels" . | fromYaml) $metrics.labels }}
{{- $readers := $metrics.readers }}
{{- if $metrics.serviceMonitor }}
{{- $readers = append $readers (dict "namespace" .Release.Namespace "name" (print $name "-metrics-reader")) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "berth.metadata" (list . "-metrics-reader") | nindent 2 }}
---
# A token that can only read metrics. Prometheus's own would be worth more to whoever got it.
apiVersion: v1
kind: Secret
metadata:
  {{- include "berth.metadata" (list . "-metrics-reader") | nindent 2 }}
  annotations:
    kubernetes.io/service-account.name: {{ print $name "-metrics-reader" | quote }}
type: kubernetes.io/service-account-token
{{- $suffixes := dict "scheduler" "" }}
{{- if include "berth.federates" . }}{{ $_ := set $suffixes "federation" "-federation" }}{{ end }}
{{- range $component, $suffix := $suffixes }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  namespace: {{ quote $.Release.Namespace }}
  name: {{ print $name $suffix | quote }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels:
      {{- include "berth.selector" (list $ $component) | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      authorization:
        credentials: {name: {{ print $name "-metrics-reader" | quote }}, key: token}
      tlsConfig:
        serverName: {{ $name }}.{{ $.Release.Namespace }}.svc
        ca:
          secret: {name: {{ include "berth.tlsSecret" $ | quote }}, key: ca.crt}
{{- end }}
{{- end }}
{{- if $metrics.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  namespace: {{ quote .Release.Namespace }}
  name: {{ quote $name }}
  labels: {{ toJson $labels }}
spec:
  groups:
    - name: {{ quote $name }}
      rules:
        {{- $target := printf "job=%q, namespace=%q" $name .Release.Namespace }}
        {{- $rules := .Files.Get "alerts.yaml" | replace "TARGET" $target | fromYaml }}
        {{- $chosen := concat $rules.always (get $rules .Values.mode) }}
        {{- if include "berth.elects" . }}{{ $chosen = concat $chosen $rules.elected }}{{ end }}
        {{- toYaml $chosen | nindent 8 }}
        {{- if include "berth.federates" . }}
        {{- $target = printf "job=\"%s-federation\", namespace=%q" $name .Release.Namespace }}
        {{- (.Files.Get "alerts.yaml" | replace "TARGET" $target | fromYaml).federation | toYaml | nindent 8 }}
        {{- end }}
{{- end }}
{{- if $metrics.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "berth.clusterMetadata" (list . "-metrics-reader") | nindent 2 }}
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
{{- end }}
{{- with $readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "berth.clusterMetadata" (list $ "-metrics-reader") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ print $name "-metrics-reader" | quote }}}
subjects:
  {{- range . }}
  - {kind: ServiceAccount, namespace: {{ quote .namespace }}, name: {{ quote .name }}}
  {{- end }}
{{- end }}
