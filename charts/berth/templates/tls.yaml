{{- /* The Secret's data, as JSON. It is made once per render, and kept through upgrades. */}}
{{- define "berth.certificates" -}}
{{- if not (hasKey .Release "berthCertificates") -}}
  {{- $data := (lookup "v1" "Secret" .Release.Namespace (include "berth.tlsSecret" .)).data -}}
  {{- if not $data -}}
    {{- $name := include "berth.name" . -}}
    {{- $hosts := list (printf "%s.%s.svc" $name .Release.Namespace) (printf "%s-webhook.%s.svc" $name .Release.Namespace) -}}
    {{- $authority := genCA (print $name "-ca") 3650 -}}
    {{- $server := genSignedCert $name nil $hosts 3650 $authority -}}
    {{- $client := genSignedCert "kube-scheduler" nil nil 3650 $authority -}}
    {{- $data = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $server.Cert) "tls.key" (b64enc $server.Key) "client.crt" (b64enc $client.Cert) "client.key" (b64enc $client.Key) -}}
  {{- end -}}
  {{- $_ := set .Release "berthCertificates" $data -}}
{{- end -}}
{{- toJson .Release.berthCertificates -}}
{{- end -}}

{{- $needed := or (include "berth.servesTls" .) (eq (include "berth.routingMethod" .) "webhook") }}
{{- if and $needed (not .Values.tls.existingSecret) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "berth.metadata" (list . "-tls") | nindent 2 }}
type: kubernetes.io/tls
data: {{ include "berth.certificates" . }}
{{- end }}
