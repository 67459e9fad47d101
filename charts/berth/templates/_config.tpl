{{/* The Lease, as `berth run` would choose it. Naming it makes kube-scheduler take it too. */}}
{{- define "berth.election" -}}
{{- $names := include "berth.profileNames" . | splitList "," -}}
{{- $name := prepend (regexFindAll "[a-z0-9]+" (lower (first $names)) -1) "berth" | join "-" -}}
{{- if has "default-scheduler" $names }}{{ $name = "kube-scheduler" -}}
{{- else if has "berth" $names }}{{ $name = "berth" }}{{ end -}}
{{- $election := deepCopy (.Values.config.leaderElection | default dict) -}}
{{- $_ := set $election "resourceName" ($election.resourceName | default $name) -}}
{{- $_ = set $election "resourceNamespace" ($election.resourceNamespace | default "kube-system") -}}
{{- toJson $election -}}
{{- end -}}

{{- define "berth.elects" -}}
{{- $given := (include "berth.election" . | fromJson).leaderElect -}}
{{- if and (eq .Values.mode "scheduler") (ne (toString $given) "false") }}true{{ end -}}
{{- end -}}

{{- define "berth.lease" -}}
{{- $election := include "berth.election" . | fromJson -}}
{{- if include "berth.elects" . }}{{ $election.resourceNamespace }}/{{ $election.resourceName }}
{{- else }}none{{ end -}}
{{- end -}}

{{/* Empty for the default, which is also what a release from before this value has. */}}
{{- define "berth.presetName" -}}
{{- if ne (.Values.preset | default "default") "default" }}{{ .Values.preset }}{{ end -}}
{{- end -}}

{{/* Its entry in presets.yaml, as JSON. */}}
{{- define "berth.preset" -}}
{{- get (.Files.Get "presets.yaml" | fromYaml) (.Values.preset | default "default") | toJson -}}
{{- end -}}

{{- define "berth.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $_ := set $config "apiVersion" "kubescheduler.config.k8s.io/v1" -}}
{{- $_ = set $config "kind" "KubeSchedulerConfiguration" -}}
{{- if eq .Values.mode "scheduler" -}}
  {{- $_ = set $config "leaderElection" (include "berth.election" . | fromJson) -}}
{{- end -}}
{{- if .Values.rollback -}}
  {{- range $config.profiles }}{{ include "berth.keepUpstreamPlugins" (list $ .) }}{{ end -}}
  {{- range .Values.alsoServe -}}
    {{- $copy := set (deepCopy (first $config.profiles)) "schedulerName" . -}}
    {{- $_ := set $config "profiles" (append $config.profiles $copy) -}}
  {{- end -}}
{{- end -}}
{{- toYaml $config -}}
{{- end -}}

{{/* Changes a profile in place, to what kube-scheduler can run. */}}
{{- define "berth.keepUpstreamPlugins" -}}
{{- $known := (first .).Files.Get "plugins.yaml" | fromYaml -}}
{{- $profile := last . -}}
{{- /* The profile's args may be complete only with the preset's. */ -}}
{{- range $name, $args := (include "berth.preset" (first .) | fromJson).args -}}
  {{- $entry := dict "name" $name -}}
  {{- $others := list -}}
  {{- range $profile.pluginConfig -}}
    {{- if eq .name $name }}{{ $entry = . }}{{ else }}{{ $others = append $others . }}{{ end -}}
  {{- end -}}
  {{- $_ := set $entry "args" (merge (default dict $entry.args) $args) -}}
  {{- $_ = set $profile "pluginConfig" (append $others $entry) -}}
{{- end -}}
{{- /* These two are behind feature gates, and Berth takes them regardless. */ -}}
{{- if semverCompare "<1.34.0-0" (first .).Capabilities.KubeVersion.Version -}}
  {{- $_ := unset $known "DynamicResources" -}}
{{- end -}}
{{- range $profile.pluginConfig -}}
  {{- if and .args (eq .name "VolumeBinding") }}{{ $_ := unset .args "shape" }}{{ end -}}
{{- end -}}
{{- $places := list (list $profile "pluginConfig") -}}
{{- range $profile.plugins }}{{ $places = append $places (list . "enabled") }}{{ end -}}
{{- range $places -}}
  {{- $holder := first . | default dict -}}
  {{- $kept := list -}}
  {{- range get $holder (last .) | default list -}}
    {{- if dig .name "upstream" false $known }}{{ $kept = append $kept . }}{{ end -}}
  {{- end -}}
  {{- $_ := unset $holder (last .) -}}
  {{- if $kept }}{{ $_ = set $holder (last .) $kept }}{{ end -}}
{{- end -}}
{{- /* It wants this list to be written alike in every profile. */ -}}
{{- $order := dict "disabled" (list (dict "name" "*")) "enabled" (list (dict "name" "PrioritySort")) -}}
{{- $_ := set $profile "plugins" (set (default dict $profile.plugins) "queueSort" $order) -}}
{{- end -}}

{{/* The plugins that the preset or a profile enables and kube-scheduler lacks, as a JSON list. */}}
{{- define "berth.ownPlugins" -}}
{{- $known := .Files.Get "plugins.yaml" | fromYaml -}}
{{- $found := list -}}
{{- range (include "berth.preset" . | fromJson).enabled -}}
  {{- if not (get $known .).upstream }}{{ $found = append $found . }}{{ end -}}
{{- end -}}
{{- range .Values.config.profiles }}{{ range .plugins }}{{ range (. | default dict).enabled -}}
  {{- if not (dig .name "upstream" false $known) }}{{ $found = append $found .name }}{{ end -}}
{{- end }}{{ end }}{{ end -}}
{{- uniq $found | toJson -}}
{{- end -}}

{{/* Takes the root and a profile. Gives the points of each built-in plugin, as a JSON map. */}}
{{- define "berth.pointsByPlugin" -}}
{{- $listed := dict -}}
{{- range $point, $lists := (last .).plugins }}{{ range $list, $entries := $lists }}{{ range $entries -}}
  {{- $_ := set $listed (printf "%s %s %s" $point $list .name) true -}}
{{- end }}{{ end }}{{ end -}}
{{- $preset := include "berth.preset" (first .) | fromJson -}}
{{- $found := dict -}}
{{- range $name, $plugin := (first .).Files.Get "plugins.yaml" | fromYaml -}}
  {{- $dropped := or (hasKey $listed "multiPoint disabled *") (hasKey $listed (print "multiPoint disabled " $name)) (has $name $preset.disabled) -}}
  {{- $named := hasKey $listed (print "multiPoint enabled " $name) -}}
  {{- $everywhere := or $named (and (or $plugin.upstream (has $name $preset.enabled)) (not $dropped)) -}}
  {{- $points := list -}}
  {{- range $plugin.points -}}
    {{- $unscored := and (eq . "score") (has $name $preset.unscored) (not $named) -}}
    {{- $off := or $unscored (hasKey $listed (print . " disabled *")) (hasKey $listed (print . " disabled " $name)) -}}
    {{- if or (hasKey $listed (print . " enabled " $name)) (and $everywhere (not $off)) -}}
      {{- $points = append $points . -}}
    {{- end -}}
  {{- end -}}
  {{- $_ := set $found $name $points -}}
{{- end -}}
{{- toJson $found -}}
{{- end -}}

{{/* The built-in plugins that Berth runs in some profile, as a JSON map from plugins.yaml. */}}
{{- define "berth.activePlugins" -}}
{{- $active := dict -}}
{{- $known := .Files.Get "plugins.yaml" | fromYaml -}}
{{- range .Values.config.profiles -}}
  {{- range $name, $points := include "berth.pointsByPlugin" (list $ .) | fromJson }}{{ range $points -}}
    {{- if has . (get $known $name).runsAt }}{{ $_ := set $active $name (get $known $name) }}{{ end -}}
  {{- end }}{{ end -}}
{{- end -}}
{{- range $name, $plugin := $active -}}
  {{- if and $plugin.refines (not (hasKey $active $plugin.refines)) }}{{ $_ := unset $active $name }}{{ end -}}
  {{- if and (or $plugin.leftToUpstream (not $plugin.worksAsExtender)) (eq $.Values.mode "extender") }}{{ $_ := unset $active $name }}{{ end -}}
{{- end -}}
{{- toJson $active -}}
{{- end -}}

{{/* A name for each content, so that a pod of the last rollout never reads the next one's. */}}
{{- define "berth.configSuffix" -}}
-config-{{ print (include "berth.config" .) (include "berth.prometheus" .) | sha256sum | trunc 10 }}
{{- end -}}

{{- define "berth.pluginsSuffix" -}}
-plugins-{{ toJson .Values.plugins.files | sha256sum | trunc 10 }}
{{- end -}}
