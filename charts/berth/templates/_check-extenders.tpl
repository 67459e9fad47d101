{{/* Takes the root, and whether there is a cluster to look in. No message quotes a URL or a key. */}}
{{- define "berth.checkExtenders" -}}
{{- $root := first . -}}
{{- $extenders := $root.Values.config.extenders -}}
{{- if and $extenders (eq $root.Values.mode "extender") -}}
  {{- fail "config.extenders contradicts mode=extender: list them in kube-scheduler's configuration, beside Berth" -}}
{{- end -}}
{{- $binder := "" -}}
{{- $managers := dict -}}
{{- range $index, $extender := $extenders -}}
  {{- $path := printf "config.extenders[%d]" $index -}}
  {{- $isUrl := regexMatch "^(?i:https?)://([^/?#\\s]*@)?(\\[[^\\]\\s]+\\]|[^/?#:@\\s]+)(:[0-9]{0,5})?([/?#]\\S*)?$" (default "" .urlPrefix) -}}
  {{- if and (or .filterVerb .prioritizeVerb .preemptVerb .bindVerb) (not $isUrl) -}}
    {{- fail (printf "%s.urlPrefix must be a URL such as https://host:8443/scheduler" $path) -}}
  {{- end -}}
  {{- if and .prioritizeVerb (lt (int64 .weight) 1) -}}
    {{- fail (printf "%s.weight must be at least 1 with a prioritizeVerb" $path) -}}
  {{- end -}}
  {{- if .bindVerb -}}
    {{- if $binder }}{{ fail (printf "%s.bindVerb: only one extender may bind, and %s does" $path $binder) }}{{ end -}}
    {{- $binder = $path -}}
  {{- end -}}
  {{- range .managedResources -}}
    {{- if or (not (contains "/" .name)) (contains "kubernetes.io/" .name) (hasPrefix "requests." .name) -}}
      {{- fail (printf "%s.managedResources: %s is not an extended resource, such as example.com/gpu" $path .name) -}}
    {{- end -}}
    {{- if hasKey $managers .name -}}
      {{- fail (printf "%s.managedResources: %s is already managed by %s" $path .name (get $managers .name)) -}}
    {{- end -}}
    {{- $_ := set $managers .name $path -}}
    {{- if .ignoredByScheduler }}{{ include "berth.checkFitIsConfigured" $root }}{{ end -}}
  {{- end -}}
  {{- include "berth.checkExtenderTls" (list $root (default dict .tlsConfig) $path (last $)) -}}
{{- end -}}
{{- range $root.Values.extenderSecrets -}}
  {{- if and (last $) (not (lookup "v1" "Secret" $root.Release.Namespace .)) -}}
    {{- fail (printf "extenderSecrets: there is no Secret %s in the release's namespace" .) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{- define "berth.checkFitIsConfigured" -}}
{{- range $index, $profile := .Values.config.profiles -}}
  {{- $has := (include "berth.pointsByPlugin" (list $ $profile) | fromJson).NodeResourcesFit -}}
  {{- range .pluginConfig }}{{ $has = or $has (eq .name "NodeResourcesFit") }}{{ end -}}
  {{- if not $has -}}
    {{- fail (printf "config.profiles[%d].plugins: an extender's ignoredByScheduler needs NodeResourcesFit" $index) -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Takes the root, a tlsConfig, its extender's path, and whether there is a cluster to look in. */}}
{{- define "berth.checkExtenderTls" -}}
{{- $root := first . -}}
{{- $tls := index . 1 -}}
{{- $path := printf "%s.tlsConfig" (index . 2) -}}
{{- if and $tls.insecure (or $tls.caFile $tls.caData) -}}
  {{- fail (printf "%s.insecure contradicts caFile and caData; remove one" $path) -}}
{{- end -}}
{{- range $field, $data := pick $tls "caData" "certData" "keyData" -}}
  {{- if and $data (not (b64dec $data | contains "-----BEGIN")) -}}
    {{- fail (printf "%s.%s must be PEM text in base64" $path $field) -}}
  {{- end -}}
{{- end -}}
{{- range $field, $given := pick $tls "caFile" "certFile" "keyFile" -}}
  {{- $file := default "" $given -}}
  {{- if and $file (not (regexMatch "^/[^\\n]*$" $file)) -}}
    {{- fail (printf "%s.%s must be an absolute path, such as /etc/berth/extenders/SECRET/KEY" $path $field) -}}
  {{- end -}}
  {{- if hasPrefix "/etc/berth/extenders/" $file -}}
    {{- $secret := dir $file | trimPrefix "/etc/berth/extenders/" -}}
    {{- if not (has $secret (default list $root.Values.extenderSecrets)) -}}
      {{- fail (printf "%s.%s: no Secret in extenderSecrets is mounted at %s" $path $field (dir $file)) -}}
    {{- end -}}
    {{- $found := and (last $) (lookup "v1" "Secret" $root.Release.Namespace $secret) -}}
    {{- if and $found (not (hasKey (default dict $found.data) (base $file))) -}}
      {{- fail (printf "%s.%s: the Secret %s has no key %s" $path $field $secret (base $file)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
