{{/* The file of --prometheus-config, or nothing. Its relative paths name keys of the Secret. */}}
{{- define "berth.prometheus" -}}
{{- $given := .Values.prometheus | default dict | deepCopy -}}
{{- $tls := $given.tlsConfig | default dict -}}
{{- if and (not $given.url) (values $given | compact) -}}
  {{- fail "prometheus.url is needed with the other prometheus values" -}}
{{- end -}}
{{- range list (list $given "bearerTokenFile") (list ($given.basicAuth | default dict) "passwordFile") (list $tls "caFile") (list $tls "certFile") (list $tls "keyFile") -}}
  {{- $path := get (first .) (last .) -}}
  {{- if and $path (not (isAbs $path)) -}}
    {{- if not $given.secret }}{{ fail (printf "prometheus: %s names a key of a Secret, so set prometheus.secret" (last .)) }}{{ end -}}
    {{- $_ := set (first .) (last .) (print "../prometheus/" $path) -}}
  {{- end -}}
{{- end -}}
{{- if and $given.url (not .Values.rollback) }}{{ omit $given "secret" | toYaml }}{{ end -}}
{{- end -}}
