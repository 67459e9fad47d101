apiVersion: berth.dev/v1alpha1
kind: MemberCluster
metadata:
  name: east
  labels: {region: eu}
spec:
  secretName: east-kubeconfig
  weight: 2
  namespaces: [lab]
  unschedulable: true
status:
  observedGeneration: 1
  nodes: 3
  capacity: {cpu: "12", memory: 48Gi, pods: "330"}
  free: {cpu: 7500m, memory: 40Gi, pods: "320"}
  copies: 2
  conditions:
    - type: Ready
      status: "True"
      reason: Connected
      message: ""
      observedGeneration: 1
      lastTransitionTime: "2026-01-02T03:04:05Z"
