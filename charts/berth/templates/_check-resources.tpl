{{- define "berth.quantity" -}}
{{- $units := dict "n" 1e-9 "u" 1e-6 "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "P" 1e15 "E" 1e18 -}}
{{- $size := 1.0 -}}
{{- range list "Ki" "Mi" "Gi" "Ti" "Pi" "Ei" }}{{ $size = mulf $size 1024 }}{{ $_ := set $units . $size }}{{ end -}}
{{- $unit := toString . | regexFind "[A-Za-z]+$" -}}
{{- mulf (toString . | trimSuffix $unit | float64) (get $units $unit | default 1) -}}
{{- end -}}

{{/* Takes a container's resources and their path. */}}
{{- define "berth.checkResources" -}}
{{- $resources := first . | default dict -}}
{{- range $name, $limit := $resources.limits -}}
  {{- $request := dig "requests" $name 0 $resources -}}
  {{- if lt (include "berth.quantity" $limit | float64) (include "berth.quantity" $request | float64) -}}
    {{- fail (printf "%s: the limit of %s, %v, is below its request of %v" (last $) $name $limit $request) -}}
  {{- end -}}
{{- end -}}
{{- end -}}
