{{- if include "berth.federates" . }}
{{- $name := print (include "berth.name" .) "-federation" }}
{{- $component := list . "federation" }}
{{- $federation := include "berth.federation" . | fromJson }}
{{- $tls := .Values.metrics.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "berth.metadata" (list . "-federation") | nindent 2 }}
spec:
  replicas: {{ $federation.replicas }}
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
      serviceAccountName: {{ quote $name }}
      {{- include "berth.podSpec" $component | nindent 6 }}
      containers:
        - name: federation
          image: {{ include "berth.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [berth]
          args:
            - federate
            - --namespace={{ .Release.Namespace }}
            - --strategy={{ $federation.strategy }}
            - --start-timeout={{ $federation.startTimeout }}
            {{- if $federation.trustKubeconfigs }}
            - --trust-kubeconfigs
            {{- end }}
            - --listen=:10267
            - --log-format={{ .Values.logFormat }}
            {{- if $tls }}
            {{- include "berth.tlsArgs" . | nindent 12 }}
            {{- end }}
          ports:
            - {name: main, containerPort: 10267}
          {{- include "berth.probes" (list (ternary "HTTPS" "HTTP" $tls) "/livez" "/readyz") | nindent 10 }}
          resources:
            {{- toYaml $federation.resources | nindent 12 }}
          {{- include "berth.containerSecurity" . | nindent 10 }}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- if $tls }}
          volumeMounts:
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
      volumes:
        {{- include "berth.tlsVolume" (list . "tls.crt" "tls.key") | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "berth.metadata" (list . "-federation") | nindent 2 }}
    app.kubernetes.io/component: federation
spec:
  selector:
    {{- include "berth.selector" $component | nindent 4 }}
  ports:
    - {name: https, port: 10267, targetPort: main}
      {{- end }}
{{- if .Values.disruptionBudget }}
{{ include "berth.disruptionBudget" (list . "-federation" "federation") }}
{{- end }}
{{- end }}
