# Goes in /etc/kubernetes/berth/ on each control-plane node.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: default-scheduler  # With this name Berth takes kube-scheduler's Lease.
