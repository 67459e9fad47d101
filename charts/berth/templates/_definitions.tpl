{{/* Takes the root and a CustomResourceDefinition's name. Empty if another release, or something
else, has installed it: that one serves as well, and Helm would refuse to take it over. */}}
{{- define "berth.mayDefine" -}}
{{- $release := (first .).Release -}}
{{- $found := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" (last .) -}}
{{- $owner := dig "metadata" "annotations" dict $found -}}
{{- $isOwn := and (eq (get $owner "meta.helm.sh/release-name") $release.Name) (eq (get $owner "meta.helm.sh/release-namespace") $release.Namespace) -}}
{{- if or $isOwn (not $found) }}true{{ end -}}
{{- end -}}

{{/* Takes the root and a key of `queues`, which --reuse-values leaves out if it is new. */}}
{{- define "berth.queuesHave" -}}
{{- $isOn := dig (last .) true ((first .).Values.queues | default dict) -}}
{{- if and $isOn (include "berth.activePlugins" (first .) | fromJson).Queues }}true{{ end -}}
{{- end -}}

{{/* Whether this release follows resize policies. --reuse-values may leave `resizing` out. */}}
{{- define "berth.resizes" -}}
{{- $isOn := dig "enabled" true (.Values.resizing | default dict) -}}
{{- if and $isOn (eq .Values.mode "scheduler") (not .Values.rollback) }}true{{ end -}}
{{- end -}}

{{- define "berth.conditionsSchema" -}}
type: array
x-kubernetes-list-type: map
x-kubernetes-list-map-keys: [type]
items:
  type: object
  required: [type, status]
  properties:
    type: {type: string}
    status: {type: string, enum: ["True", "False", Unknown]}
    reason: {type: string}
    message: {type: string}
    observedGeneration: {type: integer, format: int64}
    lastTransitionTime: {type: string, format: date-time}
{{- end -}}
