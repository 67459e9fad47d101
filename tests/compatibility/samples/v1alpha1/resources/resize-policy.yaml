apiVersion: berth.dev/v1alpha1
kind: ResizePolicy
metadata: {name: web, namespace: default}
spec:
  selector:
    matchLabels: {app: web}
    matchExpressions: [{key: tier, operator: NotIn, values: [canary]}]
  mode: Apply
  min: {cpu: 100m, memory: 64Mi}
  max: {cpu: 2, memory: 1Gi}
  maxStepPercent: 40
  stepInterval: 1h30m
  percentile: 99.5
  headroomPercent: 35
  minHistory: 2d
status:
  observedGeneration: 1
  pods: 3
  resized: 2
  recommendations:
    - workload: Deployment/web
      container: main
      requests: {cpu: 250m, memory: 128Mi}
      limits: {memory: 192Mi}
      confidence: high
  skipped: [{reason: NotRunning, pods: 1, example: web-3, message: it is not running}]
  conditions:
    - type: Ready
      status: "True"
      reason: Evaluated
      message: ""
      observedGeneration: 1
      lastTransitionTime: "2026-01-02T03:04:05Z"
