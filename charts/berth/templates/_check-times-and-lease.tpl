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
