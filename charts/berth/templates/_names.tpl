{{- define "berth.name" -}}
{{- contains "berth" .Release.Name | ternary .Release.Name (printf "%s-berth" .Release.Name) -}}
{{- end -}}

{{/* These take the root and a component. */}}
{{- define "berth.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "berth.labels" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}

{{/* These two take the root and a suffix for the name. */}}
{{- define "berth.clusterMetadata" -}}
name: {{ printf "%s%s" (include "berth.name" (first .)) (last .) | quote }}
labels:
  {{- include "berth.labels" (first .) | nindent 2 }}
{{- end -}}

{{- define "berth.metadata" -}}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "berth.clusterMetadata" . }}
{{- end -}}

{{- define "berth.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end -}}

{{- define "berth.port" -}}
{{ eq .Values.mode "extender" | ternary 10264 10265 }}
{{- end -}}

{{- define "berth.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (printf "%s-tls" (include "berth.name" .)) }}
{{- end -}}

{{- define "berth.servesTls" -}}
{{ if or .Values.metrics.enabled (eq .Values.mode "extender") }}true{{ end }}
{{- end -}}

{{- define "berth.profileNames" -}}
{{- range $index, $profile := .Values.config.profiles }}{{ if $index }},{{ end }}{{ .schedulerName }}{{ end -}}
{{- end -}}

{{- define "berth.servedNames" -}}
{{- if eq .Values.mode "scheduler" }}{{ include "berth.profileNames" . }}{{ range .Values.alsoServe }},{{ . }}{{ end }}{{ end -}}
{{- end -}}

{{- define "berth.routedName" -}}
{{ .Values.routing.schedulerName | default (first .Values.config.profiles).schedulerName }}
{{- end -}}

{{- define "berth.policyApi" -}}
{{- $served := "" -}}
{{- range list "v1alpha1" "v1beta1" "v1" -}}
  {{- $api := printf "admissionregistration.k8s.io/%s" . -}}
  {{- if $.Capabilities.APIVersions.Has (printf "%s/MutatingAdmissionPolicy" $api) -}}
    {{- $served = $api -}}
  {{- end -}}
{{- end -}}
{{- $served -}}
{{- end -}}

{{/* policy, webhook or nothing. */}}
{{- define "berth.routingMethod" -}}
{{- if not .Values.routing.enabled -}}
{{- else if ne .Values.routing.method "auto" -}}{{ .Values.routing.method }}
{{- else if include "berth.policyApi" . -}}policy
{{- else -}}webhook
{{- end -}}
{{- end -}}
