{{- $name := include "berth.name" . }}
{{- $files := dict "config.yaml" (print (include "berth.config" .) "\n") }}
{{- with include "berth.prometheus" . }}{{ $_ := set $files "prometheus.yaml" . }}{{ end }}
{{- $bySuffix := dict (include "berth.configSuffix" .) $files }}
{{- if and .Values.plugins.files (not .Values.rollback) }}
{{- $_ := set $bySuffix (include "berth.pluginsSuffix" .) .Values.plugins.files }}
{{- end }}
{{- range include "berth.liveSpecs" . | fromJsonArray }}{{ range .volumes }}
{{- $suffix := dig "configMap" "name" "" . | trimPrefix $name }}
{{- if and (regexMatch "^-(config|plugins)-[0-9a-f]{10}$" $suffix) (not (hasKey $bySuffix $suffix)) }}
{{- with (lookup "v1" "ConfigMap" $.Release.Namespace (print $name $suffix)).data }}
{{- $_ := set $bySuffix $suffix . }}
{{- end }}
{{- end }}
{{- end }}{{ end }}
{{- range $suffix, $data := $bySuffix }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "berth.metadata" (list $ $suffix) | nindent 2 }}
data: {{ toJson $data }}
{{- end }}
