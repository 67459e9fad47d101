# Run it from this folder, with --plugin for each of the four Python files.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: berth
    plugins:
      multiPoint:
        enabled:
          - name: TeamCap
          - name: ZoneCap
          - name: Cheapest
            weight: 5
      queueSort:
        enabled:
          - name: SmallestFirst
        disabled:
          - name: PrioritySort
    pluginConfig:
      - name: Cheapest
        args:
          prices: prices.json
          refreshSeconds: 10
