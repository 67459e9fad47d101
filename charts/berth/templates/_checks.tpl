{{/* A Go duration in seconds. Takes the text and a default for none or zero. */}}
{{- define "berth.seconds" -}}
{{- $units := dict "h" 3600 "m" 60 "s" 1 "ms" 0.001 "us" 0.000001 "µs" 0.000001 "ns" 0.000000001 -}}
{{- $total := 0.0 -}}
{{- range regexFindAll "[0-9.]+[^0-9.]+" (first . | default "") -1 -}}
  {{- $total = mulf (regexFind "[0-9.]+" .) (get $units (regexFind "[^0-9.]+" .)) | addf $total -}}
{{- end -}}
{{- $total | default (last .) -}}
{{- end -}}

{{- define "berth.checkTimes" -}}
{{- $config := .Values.config -}}
{{- if lt (int (default 10 $config.podMaxBackoffSeconds)) (int (default 1 $config.podInitialBackoffSeconds)) -}}
  {{- fail "config.podMaxBackoffSeconds (default 10) must be at least podInitialBackoffSeconds" -}}
{{- end -}}
{{- if include "berth.elects" . -}}
  {{- $election := include "berth.election" . | fromJson -}}
  {{- $lease := include "berth.seconds" (list $election.leaseDuration 15) | float64 -}}
  {{- $renew := include "berth.seconds" (list $election.renewDeadline 10) | float64 -}}
  {{- $retry := include "berth.seconds" (list $election.retryPeriod 2) | float64 -}}
  {{- if not (and (ge $lease 1.0) (gt $lease $renew) (gt $renew (mulf 1.2 $retry))) -}}
    {{- fail (printf "config.leaderElection needs leaseDuration (%gs, at least 1s) > renewDeadline (%gs) > 1.2 x retryPeriod (%gs)" $lease $renew $retry) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "berth.checkLease" -}}
{{- $lease := include "berth.lease" . -}}
{{- $servesDefault := include "berth.profileNames" . | splitList "," | has "default-scheduler" -}}
{{- if and (eq $lease "kube-system/kube-scheduler") (not $servesDefault) -}}
  {{- fail "config.leaderElection names kube-scheduler's Lease, but no profile is default-scheduler: whenever Berth led, other pods would stay pending" -}}
{{- end -}}
{{- $name := include "berth.name" . -}}
{{- $held := include "berth.liveAnnotation" (list . "berth.dev/lease" $lease) -}}
{{- if and (ne $lease "none") (ne $held $lease) -}}
  {{- fail (printf "the Lease would change from %s to %s, so two leaders could overfill nodes; first run `kubectl -n %s scale deployment/%s --replicas=0`, and wait for its pods to go" $held $lease .Release.Namespace $name) -}}
{{- end -}}
{{- end -}}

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
{{- if not (or $points.PrioritySort (include "berth.ownPlugins" $root | fromJsonArray)) -}}
  {{- fail (printf "%s.plugins.queueSort needs a plugin, such as PrioritySort" $path) -}}
{{- end -}}
{{- range $name, $plugin := $root.Files.Get "plugins.yaml" | fromYaml }}{{ range $plugin.needs -}}
  {{- if and (has (first .) (get $points $name)) (not (has (last .) (get $points $name))) -}}
    {{- fail (printf "%s.plugins: %s is on at %s, and so must be on at %s" $path $name (first .) (last .)) -}}
  {{- end -}}
{{- end }}{{ end -}}
{{- end -}}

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
