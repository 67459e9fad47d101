apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: berth
    plugins:
      multiPoint:
        enabled:
          - name: TeamCap
    pluginConfig:
      - name: TeamCap
        args:
          limit: 2
