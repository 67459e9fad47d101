# Spreads each workload's replicas strictly over zones, unless its pods have constraints of their own.
# Berth reads the configuration straight from a manifest like this one.
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth
  namespace: kube-system
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    profiles:
      - schedulerName: berth
        pluginConfig:
          - name: PodTopologySpread
            args:
              defaultingType: List
              defaultConstraints:
                - maxSkew: 1
                  topologyKey: topology.kubernetes.io/zone
                  whenUnsatisfiable: DoNotSchedule
