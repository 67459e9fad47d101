apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "berth.metadata" (list . (include "berth.configSuffix" .)) | nindent 2 }}
data:
  config.yaml: |
    {{- include "berth.config" . | nindent 4 }}
{{- if and .Values.plugins.files (not .Values.rollback) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "berth.metadata" (list . (include "berth.pluginsSuffix" .)) | nindent 2 }}
data: {{ toJson .Values.plugins.files }}
{{- end }}
