{{- define "berth.checkProfiles" -}}
{{- $known := .Files.Get "plugins.yaml" | fromYaml -}}
{{- $sources := values .Values.plugins.files | join "\n" -}}
{{- $seen := list -}}
{{- range $index, $profile := .Values.config.profiles -}}
  {{- $path := printf "config.profiles[%d]" $index -}}
  {{- if has .schedulerName $seen }}{{ fail (printf "%s: the schedulerName %s is used twice" $path .schedulerName) }}{{ end -}}
  {{- $seen = append $seen .schedulerName -}}
  {{- $lists := dict "pluginConfig" .pluginConfig -}}
  {{- range $point, $own := .plugins -}}
    {{- range $list, $entries := $own }}{{ $_ := set $lists (printf "plugins.%s.%s" $point $list) $entries }}{{ end -}}
    {{- range (default dict $own).enabled -}}
      {{- if and (hasKey $known .name) (ne $point "multiPoint") (not (has $point (get $known .name).points)) -}}
        {{- fail (printf "%s.plugins.%s: %s does not run there, only at %s" $path $point .name (join ", " (get $known .name).points)) -}}
      {{- end -}}
      {{- if and (eq $.Values.mode "extender") (not (dig .name "worksAsExtender" true $known)) -}}
        {{- fail (printf "%s.plugins.%s: %s cannot run with mode=extender" $path $point .name) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- range $list, $entries := $lists -}}
    {{- $names := list -}}
    {{- range $entries -}}
      {{- $disables := hasSuffix "disabled" $list -}}
      {{- if and (has .name $names) (not $disables) }}{{ fail (printf "%s.%s: %s is listed twice" $path $list .name) }}{{ end -}}
      {{- $names = append $names .name -}}
      {{- $isOwn := or $.Values.rollback $.Values.plugins.load (regexMatch (printf "\\b%s\\b" (regexQuoteMeta .name)) $sources) -}}
      {{- if not (eq .name "*" | ternary $disables (or (hasKey $known .name) $isOwn)) -}}
        {{- fail (printf "%s.%s: %s is neither a built-in plugin nor in plugins.files; if it is in the image or your ConfigMap, name its source in plugins.load" $path $list .name) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- include "berth.checkStages" (list $ $profile $path) -}}
{{- end -}}
{{- end -}}

{{/* Takes the root, a profile and its path. kube-scheduler could not run these either. */}}
{{- define "berth.checkStages" -}}
{{- $root := first . -}}
{{- $path := last . -}}
{{- $points := include "berth.pointsByPlugin" (initial .) | fromJson -}}
{{- if not $points.DefaultBinder }}{{ fail (printf "%s.plugins.bind needs DefaultBinder" $path) }}{{ end -}}
{{- $own := include "berth.ownPlugins" $root | fromJsonArray -}}
{{- range keys $points }}{{ $own = without $own . }}{{ end -}}
{{- if not (or $points.PrioritySort $own) -}}
  {{- fail (printf "%s.plugins.queueSort needs a plugin, such as PrioritySort" $path) -}}
{{- end -}}
{{- range $name, $plugin := $root.Files.Get "plugins.yaml" | fromYaml }}{{ range $plugin.needs -}}
  {{- if and (has (first .) (get $points $name)) (not (has (last .) (get $points $name))) -}}
    {{- fail (printf "%s.plugins: %s is on at %s, and so must be on at %s" $path $name (first .) (last .)) -}}
  {{- end -}}
{{- end }}{{ end -}}
{{- end -}}
