apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  annotations:
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      creationTimestamp: null
      labels:
        app: {{ .Release.Name }}
        team: {{ .Values.team }}
    spec:
      priorityClassName: {{ .Values.priorityClassName }}
      nodeSelector:
        {{- with .Values.nodeSelector }}{{ toYaml . | nindent 8 }}{{ end }}
      tolerations: {{ toYaml .Values.tolerations }}
      affinity: {{ toYaml .Values.affinity }}
      initContainers:
      containers:
        - name: web
          image: shop
          ports:
          resources: {{ toYaml .Values.resources | nindent 12 }}
---
{{- if .Values.absent }}
kind: Nothing
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test
  annotations:
    helm.sh/hook: test
spec:
  containers: [{name: probe, image: probe}]
