{{- if eq (include "berth.routingMethod" .) "webhook" }}
{{- $component := list . "webhook" }}
{{- $webhook := .Values.routing.webhook }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "berth.clusterMetadata" (list . "") | nindent 2 }}
webhooks:
  - name: route.berth.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 2
    clientConfig:
      {{- if .Values.tls.existingSecret }}
      caBundle: {{ default "" .Values.tls.caBundle | b64enc }}
      {{- else }}
      caBundle: {{ get (include "berth.certificates" . | fromJson) "ca.crt" }}
      {{- end }}
      service:
        namespace: {{ quote .Release.Namespace }}
        name: {{ print (include "berth.name" .) "-webhook" | quote }}
        port: {{ $webhook.port }}
        path: /route
    rules:
      {{- include "berth.routedRequests" . | nindent 6 }}
    {{- include "berth.routedObjects" . | nindent 4 }}
    {{- include "berth.routingConditions" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "berth.metadata" (list . "-webhook") | nindent 2 }}
spec:
  selector:
    {{- include "berth.selector" $component | nindent 4 }}
  ports:
    - {name: https, port: {{ $webhook.port }}, targetPort: main}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "berth.metadata" (list . "-webhook") | nindent 2 }}
spec:
  replicas: {{ $webhook.replicas }}
  selector:
    matchLabels:
      {{- include "berth.selector" $component | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "berth.podLabels" $component | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      {{- include "berth.podSpec" $component | nindent 6 }}
      containers:
        - name: webhook
          image: {{ include "berth.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [berth]
          args:
            - webhook
            - --listen=:{{ $webhook.port }}
            - --log-format={{ .Values.logFormat }}
            {{- include "berth.tlsArgs" . | nindent 12 }}
            {{- $route := dict "schedulerName" (include "berth.routedName" .) | merge (pick .Values.routing "nodeSelector" "tolerations") }}
            - {{ toJson $route | print "--route=" | quote }}
          ports:
            - {name: main, containerPort: {{ $webhook.port }}}
          {{- include "berth.probes" (list "HTTPS" "/livez" "/readyz") | nindent 10 }}
          resources:
            {{- toYaml $webhook.resources | nindent 12 }}
          {{- include "berth.containerSecurity" . | nindent 10 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
      volumes:
        {{- include "berth.tlsVolume" (list . "tls.crt" "tls.key") | nindent 8 }}
{{- if .Values.disruptionBudget }}
{{ include "berth.disruptionBudget" (list . "-webhook" "webhook") }}
{{- end }}
{{- end }}
