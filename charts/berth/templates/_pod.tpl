{{/* What the scheduler's pods and the webhook's share. Each takes the root and a component. */}}
{{- define "berth.podLabels" -}}
{{- $own := include "berth.selector" . | fromYaml -}}
{{- merge $own (dict "berth.dev/route" "false") (default dict (first .).Values.podLabels) | toYaml -}}
{{- end -}}

{{- define "berth.podSpec" -}}
{{- $values := (first .).Values -}}
priorityClassName: {{ $values.priorityClassName | default (include "berth.name" (first .)) | quote }}
enableServiceLinks: false
securityContext:
  {{- toYaml $values.podSecurityContext | nindent 2 }}
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    matchLabelKeys: [pod-template-hash]
    labelSelector:
      matchLabels:
        {{- include "berth.selector" $ | nindent 8 }}
  {{- end }}
{{- range $field, $value := pick $values "nodeSelector" "tolerations" "affinity" "imagePullSecrets" }}
{{- if $value }}
{{ toYaml (dict $field $value) }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "berth.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{/* Takes the scheme, and the paths for liveness and readiness. */}}
{{- define "berth.probes" -}}
startupProbe:
  httpGet: {port: main, scheme: {{ first . }}, path: {{ index . 1 }}}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 60
livenessProbe:
  httpGet: {port: main, scheme: {{ first . }}, path: {{ index . 1 }}}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {port: main, scheme: {{ first . }}, path: {{ last . }}}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end -}}

{{/* Takes the root and the Secret's keys to mount. */}}
{{- define "berth.tlsVolume" -}}
- name: tls
  secret:
    secretName: {{ include "berth.tlsSecret" (first .) | quote }}
    items:
      {{- range rest . }}
      - {key: {{ . }}, path: {{ . }}}
      {{- end }}
{{- end -}}

{{- define "berth.tlsArgs" -}}
- --tls-cert-file=/etc/berth/tls/tls.crt
- --tls-private-key-file=/etc/berth/tls/tls.key
{{- end -}}
