{{- if include "berth.servesTls" . }}
apiVersion: v1
kind: Service
metadata:
  {{- include "berth.metadata" (list . "") | nindent 2 }}
    app.kubernetes.io/component: scheduler
spec:
  selector:
    {{- include "berth.selector" (list . "scheduler") | nindent 4 }}
  ports:
    - {name: https, port: {{ include "berth.port" . }}, targetPort: main}
  {{- if eq .Values.mode "extender" }}
  # Each copy knows only its own reservations, so a kube-scheduler must stay with one.
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 86400}}
  {{- end }}
{{- end }}
