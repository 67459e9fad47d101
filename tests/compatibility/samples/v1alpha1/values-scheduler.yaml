global: {team: platform}
mode: scheduler
rollback: false
preset: load
config:
  parallelism: 4
  profiles: [{schedulerName: batch}, {schedulerName: services}]
alsoServe: [volcano]
podGroupDefinition: true
queues: {definition: true, labelPolicy: true, status: true}
prometheus:
  url: https://prometheus.example.com
  secret: prometheus-access
  bearerTokenFile: token
resizing: {enabled: true, apply: true}
federation:
  enabled: true
  strategy: pack
  startTimeout: 10m
  trustKubeconfigs: true
  replicas: 3
  resources: {requests: {cpu: 200m, memory: 300Mi}}
extenderSecrets: [gpu-tls]
image: {repository: registry.example.com/berth, tag: "1.2.3", pullPolicy: Always}
imagePullSecrets: [{name: registry}]
plugins:
  files: {rules.py: "# rules\n"}
  load: [acme.rules]
routing:
  enabled: true
  method: webhook
  schedulerName: services
  nodeSelector: {pool: berth}
  tolerations: [{key: pool, operator: Equal, value: berth, effect: NoSchedule}]
  webhook:
    port: 9443
    replicas: 4
    resources: {requests: {cpu: 30m, memory: 100Mi}}
metrics:
  enabled: true
  readers: [{namespace: monitoring, name: prometheus}]
  serviceMonitor: true
  alerts: true
  labels: {release: monitoring}
tls:
  existingSecret: own-tls
  caBundle: "-----BEGIN CERTIFICATE-----\n"
replicas: 5
logFormat: json
resources: {requests: {cpu: "1", memory: 1Gi}, limits: {memory: 2Gi}}
priorityClassName: system-cluster-critical
disruptionBudget: true
flowSchema: true
nodeSelector: {role: control}
tolerations:
  - {key: role, operator: Equal, value: control, effect: NoExecute, tolerationSeconds: 60}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: role, operator: Exists}]}]
podAnnotations: {example.com/owner: platform}
podLabels: {team: platform}
podSecurityContext: {runAsUser: 1000, runAsGroup: 1000}
