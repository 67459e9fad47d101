{{- /* The mistakes that values.schema.json cannot express. This file makes no object. */}}
{{- $values := .Values }}
{{- $extends := eq $values.mode "extender" }}
{{- $method := include "berth.routingMethod" . }}
{{- /* `helm template` sees no cluster. */}}
{{- $connected := lookup "v1" "Namespace" "" "kube-system" }}

{{- if gt (len (include "berth.name" .)) 55 }}
  {{- fail "the release's name is too long for its Services; use at most 49 characters" }}
{{- end }}
{{- if not (regexMatch "^[a-z][-a-z0-9]*$" .Release.Name) }}
  {{- fail "the release's name also names Services: start it with a letter, and use no dot" }}
{{- end }}
{{- if and $extends $values.rollback }}
  {{- fail "rollback contradicts mode=extender: to roll an extender back, take it out of kube-scheduler's configuration" }}
{{- end }}
{{- range $values.alsoServe }}
  {{- if $extends }}
    {{- fail "alsoServe contradicts mode=extender, which serves no schedulerName of its own" }}
  {{- else if include "berth.profileNames" $ | splitList "," | has . }}
    {{- fail (printf "alsoServe: %s is a profile's name already" .) }}
  {{- else if eq . "default-scheduler" }}
    {{- fail "alsoServe: default-scheduler needs kube-scheduler's Lease; add a profile of that name instead" }}
  {{- end }}
{{- end }}
{{- if and $extends $method }}
  {{- fail "routing.enabled contradicts mode=extender, which serves no schedulerName of its own" }}
{{- end }}
{{- if and (not $extends) (not (include "berth.elects" .)) (gt (int $values.replicas) 1) }}
  {{- fail "config.leaderElection.leaderElect=false needs replicas=1, or two copies would overfill nodes" }}
{{- end }}
{{- if (default dict $values.config.clientConnection).kubeconfig }}
  {{- fail "config.clientConnection.kubeconfig cannot be used: the pods have their ServiceAccount" }}
{{- end }}
{{- if not $values.rollback }}
  {{- include "berth.checkPluginSources" (list . $connected) }}
{{- end }}
{{- if include "berth.federates" . }}
  {{- include "berth.checkFederation" . }}
{{- end }}
{{- include "berth.checkTimes" . }}
{{- include "berth.checkProfiles" . }}
{{- include "berth.checkLease" . }}
{{- include "berth.checkExtenders" (list . $connected) }}

{{- if $method }}
  {{- $routed := include "berth.routedName" . }}
  {{- if not (include "berth.servedNames" . | splitList "," | has $routed) }}
    {{- fail (printf "routing.schedulerName is %s, but no profile has that name: routed pods would stay pending" $routed) }}
  {{- end }}
  {{- if and (eq $method "policy") (not (include "berth.policyApi" .)) }}
    {{- fail "routing.method=policy needs MutatingAdmissionPolicy, which this cluster does not serve; use auto or webhook" }}
  {{- end }}
  {{- if and (eq $method "webhook") $values.tls.existingSecret (not $values.tls.caBundle) }}
    {{- fail "with tls.existingSecret, the routing webhook needs tls.caBundle" }}
  {{- end }}
{{- end }}
{{- if and $values.tls.caBundle (not $values.tls.existingSecret) }}
  {{- fail "tls.caBundle needs tls.existingSecret" }}
{{- end }}
{{- with $values.tls.existingSecret }}
  {{- if and $connected (not $values.rollback) (not (lookup "v1" "Secret" $.Release.Namespace .)) }}
    {{- fail (printf "tls.existingSecret: there is no Secret %s in the release's namespace" .) }}
  {{- end }}
{{- end }}
{{- if and $values.podSecurityContext.runAsNonRoot (eq (toString $values.podSecurityContext.runAsUser) "0") }}
  {{- fail "podSecurityContext: runAsUser 0 contradicts runAsNonRoot" }}
{{- end }}
{{- include "berth.checkResources" (list $values.resources "resources") }}
{{- include "berth.checkResources" (list $values.routing.webhook.resources "routing.webhook.resources") }}
{{- range $field := list "tolerations" "routing.tolerations" }}
  {{- range eq $field "tolerations" | ternary $values.tolerations $values.routing.tolerations }}
    {{- if eq (toString .operator) "Exists" | ternary .value (empty .key) }}
      {{- fail (printf "%s: operator Exists takes no value, and any other needs a key" $field) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- range $field, $kind := dict "serviceMonitor" "ServiceMonitor" "alerts" "PrometheusRule" "readers" "" }}
  {{- if get $values.metrics $field }}
    {{- if not $values.metrics.enabled }}
      {{- fail (printf "metrics.%s needs metrics.enabled=true" $field) }}
    {{- end }}
    {{- if and $kind $connected (not ($.Capabilities.APIVersions.Has (print "monitoring.coreos.com/v1/" $kind))) }}
      {{- fail (printf "metrics.%s needs the Prometheus Operator: this cluster serves no %s" $field $kind) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- with $values.priorityClassName }}
  {{- if and $connected (not (lookup "scheduling.k8s.io/v1" "PriorityClass" "" .)) }}
    {{- fail (printf "priorityClassName: there is no PriorityClass %s" .) }}
  {{- end }}
{{- end }}
