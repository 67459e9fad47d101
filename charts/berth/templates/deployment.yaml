{{- $name := include "berth.name" . }}
{{- $component := list . "scheduler" }}
{{- $extends := eq .Values.mode "extender" }}
{{- $tls := include "berth.servesTls" . }}
{{- $plugins := ternary dict .Values.plugins .Values.rollback }}
{{- $prometheus := include "berth.prometheus" . }}
{{- $prometheusSecret := and $prometheus .Values.prometheus.secret }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "berth.metadata" (list . "") | nindent 2 }}
  annotations:
    berth.dev/lease: {{ include "berth.lease" . }}
    berth.dev/serves: {{ include "berth.servedNames" . | quote }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "berth.selector" $component | nindent 6 }}
  strategy:
    {{- if and (not $extends) (not (include "berth.elects" .)) }}
    type: Recreate
    rollingUpdate: null
    {{- else }}
    type: RollingUpdate
    {{- /* A rollback stops Berth at once: it may be what keeps its successor from starting. */}}
    rollingUpdate: {maxSurge: 1, maxUnavailable: {{ ternary "100%" "0" .Values.rollback }}}
    {{- end }}
  template:
    metadata:
      labels:
        {{- include "berth.podLabels" $component | nindent 8 }}
      {{- $annotations := default dict .Values.podAnnotations | deepCopy }}
      {{- with $plugins.configMap }}
      {{- $found := lookup "v1" "ConfigMap" $.Release.Namespace . }}
      {{- $_ := set $annotations "berth.dev/plugins-checksum" (toJson $found.data | sha256sum) }}
      {{- end }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ quote $name }}
      {{- include "berth.podSpec" $component | nindent 6 }}
      containers:
        {{- if .Values.rollback }}
        {{- /* It may lack the patch number, or have a vendor's suffix. */}}
        {{- $numbers := regexFind "[0-9]+(\\.[0-9]+){1,2}" .Capabilities.KubeVersion.Version | splitList "." }}
        {{- $version := slice (append $numbers "0") 0 3 | join "." | print "v" }}
        - name: kube-scheduler
          image: {{ printf "%s:%s" .Values.rollbackImage.repository (.Values.rollbackImage.tag | default $version) | quote }}
          command: [kube-scheduler]
          {{- include "berth.probes" (list "HTTPS" "/healthz" "/healthz") | nindent 10 }}
          args:
            - --secure-port={{ include "berth.port" . }}
            - --authentication-skip-lookup
            - --logging-format={{ .Values.logFormat }}
        {{- else }}
        - name: berth
          image: {{ include "berth.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [berth]
          {{- include "berth.probes" (list (empty $tls | ternary "HTTP" "HTTPS") "/livez" "/readyz") | nindent 10 }}
          args:
            - {{ ternary "extender" "run" $extends }}
            - --listen=:{{ include "berth.port" . }}
            - --log-format={{ .Values.logFormat }}
            {{- with include "berth.presetName" . }}
            - --preset={{ . }}
            {{- end }}
            {{- if $prometheus }}
            - --prometheus-config=/etc/berth/config/prometheus.yaml
            {{- end }}
            {{- range .Values.alsoServe }}
            - --also-serve={{ . }}
            {{- end }}
        {{- end }}
            - --config=/etc/berth/config/config.yaml
            {{- range concat (keys ($plugins.files | default dict) | sortAlpha) ($plugins.load | default list) | uniq }}
            {{- if and (hasSuffix ".py" .) (not (isAbs .)) }}
            - {{ print "--plugin=/etc/berth/plugins/" . | quote }}
            {{- else if has . $plugins.load }}
            - {{ print "--plugin=" . | quote }}
            {{- end }}
            {{- end }}
            {{- if $tls }}
            {{- include "berth.tlsArgs" . | nindent 12 }}
            {{- end }}
            {{- if $extends }}
            - --client-ca-file=/etc/berth/tls/ca.crt
            {{- end }}
          ports:
            - {name: main, containerPort: {{ include "berth.port" . }}}
          resources:
            {{- /* Limits that fit Berth are too tight for kube-scheduler. */}}
            {{- omit (default dict .Values.resources) (ternary "limits" "" .Values.rollback) | toYaml | nindent 12 }}
          {{- include "berth.containerSecurity" . | nindent 10 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/berth/config, readOnly: true}
            {{- if or $plugins.files $plugins.configMap }}
            - {name: plugins, mountPath: /etc/berth/plugins, readOnly: true}
            {{- end }}
            {{- if $tls }}
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
            {{- end }}
            {{- if $prometheusSecret }}
            - {name: prometheus, mountPath: /etc/berth/prometheus, readOnly: true}
            {{- end }}
            {{- range $index, $secret := .Values.extenderSecrets }}
            - {name: extender-{{ $index }}, mountPath: /etc/berth/extenders/{{ $secret }}, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ print $name (include "berth.configSuffix" .) | quote }}}
        {{- if or $plugins.files $plugins.configMap }}
        - name: plugins
          configMap: {name: {{ $plugins.configMap | default (print $name (include "berth.pluginsSuffix" .)) | quote }}}
        {{- end }}
        {{- if $extends }}
        {{- include "berth.tlsVolume" (list . "tls.crt" "tls.key" "ca.crt") | nindent 8 }}
        {{- else if $tls }}
        {{- include "berth.tlsVolume" (list . "tls.crt" "tls.key") | nindent 8 }}
        {{- end }}
        {{- with $prometheusSecret }}
        - name: prometheus
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- range $index, $secret := .Values.extenderSecrets }}
        - name: extender-{{ $index }}
          secret: {secretName: {{ quote $secret }}}
        {{- end }}
