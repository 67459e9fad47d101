{{/* The pod specs that the release still runs, as a JSON list. If a rollout never ends, they must
keep what they need. `helm template` finds none. */}}
{{- define "berth.liveSpecs" -}}
{{- $own := include "berth.selector" (list . "scheduler") | fromYaml -}}
{{- $specs := list -}}
{{- range (lookup "apps/v1" "ReplicaSet" .Release.Namespace "").items -}}
  {{- $labels := omit (.spec.selector.matchLabels | default dict) "pod-template-hash" -}}
  {{- if and .spec.replicas (deepEqual $labels $own) }}{{ $specs = append $specs .spec.template.spec }}{{ end -}}
{{- end -}}
{{- toJson $specs -}}
{{- end -}}

{{/* Takes the root, the key of one of the Deployment's annotations, and a default. */}}
{{- define "berth.liveAnnotation" -}}
{{- $running := lookup "apps/v1" "Deployment" (first .).Release.Namespace (include "berth.name" (first .)) -}}
{{- if dig "spec" "replicas" 0 $running }}{{ dig "metadata" "annotations" (index . 1) (last .) $running }}
{{- else }}{{ last . }}{{ end -}}
{{- end -}}
