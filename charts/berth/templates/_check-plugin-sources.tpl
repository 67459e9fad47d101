{{/* Takes the root, and whether there is a cluster to look in. */}}
{{- define "berth.checkPluginSources" -}}
{{- $plugins := (first .).Values.plugins -}}
{{- $files := $plugins.files -}}
{{- if and $files $plugins.configMap }}{{ fail "give plugins.files or plugins.configMap, not both" }}{{ end -}}
{{- range $name, $text := $files -}}
  {{- if or (contains "\x00" $text) (ne $text (toJson $text | mustFromJson)) -}}
    {{- fail (printf "plugins.files: %s is not UTF-8 text; save it as that" $name) -}}
  {{- end -}}
{{- end -}}
{{- if gt (len (values $files | join "")) 500000 -}}
  {{- fail "plugins.files is over 500,000 bytes; put the plugins in a derived image" -}}
{{- end -}}
{{- if and $plugins.configMap (not $plugins.load) -}}
  {{- fail "plugins.configMap needs plugins.load, with the keys to load" -}}
{{- end -}}
{{- if and $plugins.configMap (last .) -}}
  {{- $found := lookup "v1" "ConfigMap" (first .).Release.Namespace $plugins.configMap -}}
  {{- if not $found }}{{ fail (printf "plugins.configMap: there is no ConfigMap %s in the release's namespace" $plugins.configMap) }}{{ end -}}
  {{- $files = merge (default dict $found.data) (default dict $found.binaryData) -}}
{{- end -}}
{{- if or (last .) (not $plugins.configMap) -}}
  {{- range $plugins.load -}}
    {{- if and (hasSuffix ".py" .) (not (isAbs .)) (not (hasKey $files .)) -}}
      {{- fail (printf "plugins.load: %s is in neither plugins.files nor plugins.configMap; a file in the image needs its absolute path" .) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
