# For --preset borg: E-PVM in place of the hybrid, and preemption as a cost.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: berth
    plugins:
      score:
        disabled:
          - name: StrandedResources
          - name: NodeResourcesFit
        enabled:
          - name: MarginalCost
            weight: 2
          - name: EvictionCost
    pluginConfig:
      - name: EvictionCost
        args:
          pointsPerVictim: 150
