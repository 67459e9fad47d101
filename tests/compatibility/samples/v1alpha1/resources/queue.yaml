apiVersion: berth.dev/v1alpha1
kind: Queue
metadata: {name: training}
spec:
  parent: research
  weight: 3
  guaranteed: {cpu: "1.5", nvidia.com/gpu: 2}
  max: {memory: 64Gi, pods: 100}
  order: FAIR
  namespaces: [lab, shop]
status:
  observedGeneration: 1
  used: {cpu: 500m, pods: "2"}
  share: 0.125
  pending: 4
  conditions:
    - type: Ready
      status: "True"
      reason: Usable
      message: ""
      observedGeneration: 1
      lastTransitionTime: "2026-01-02T03:04:05Z"
    - type: Overpromised
      status: "True"
      reason: AboveCluster
      message: the cluster has no GPUs
      observedGeneration: 1
      lastTransitionTime: "2026-01-02T03:04:06Z"
