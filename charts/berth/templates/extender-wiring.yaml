{{- if eq .Values.mode "extender" }}
{{- $host := printf "%s.%s.svc" (include "berth.name" .) .Release.Namespace }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "berth.metadata" (list . "-kube-scheduler") | nindent 2 }}
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    clientConnection:
      kubeconfig: /etc/kubernetes/scheduler.conf
    percentageOfNodesToScore: 100
    profiles:
      - schedulerName: default-scheduler
        {{- /* Its own scores would outvote the preset's. */}}
        {{- if include "berth.presetName" . }}
        plugins:
          preScore: {disabled: [name: "*"]}
          score: {disabled: [name: "*"]}
        {{- end }}
        pluginConfig:
          - name: DefaultPreemption
            args: {minCandidateNodesPercentage: 100}
    extenders:
      - urlPrefix: https://{{ $host }}:{{ include "berth.port" . }}
        enableHTTPS: true
        tlsConfig:
          serverName: {{ $host }}
          caFile: /etc/kubernetes/berth/ca.crt
          certFile: /etc/kubernetes/berth/client.crt
          keyFile: /etc/kubernetes/berth/client.key
        filterVerb: filter
        prioritizeVerb: prioritize
        preemptVerb: preempt
        bindVerb: bind
        weight: 1
        nodeCacheCapable: true
        ignorable: false
        httpTimeout: 20s
{{- end }}
