# `berth` has the default rules. `berth-batch` keeps to one node pool and never evicts a pod.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: berth
  - schedulerName: berth-batch
    plugins:
      multiPoint:
        disabled:
          - name: DefaultPreemption
    pluginConfig:
      - name: NodeAffinity
        args:
          addedAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions:
                    - {key: pool, operator: In, values: [batch]}
