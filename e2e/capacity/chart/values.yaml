replicas: 2
resources:
  limits:
    cpu: 0.5
    memory: 268435456
nodeSelector: {}
tolerations: []
affinity: {}
