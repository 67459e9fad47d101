apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: berth
    plugins:
      multiPoint: {enabled: [{name: ByNode}, {name: ByColumns, weight: 2}]}
      queueSort: {enabled: [{name: LargestFirst}], disabled: [{name: PrioritySort}]}
    pluginConfig:
      - {name: ByNode, args: {maxPods: 2, refreshSeconds: 5}}
      - name: ByColumns
        args:
          isStrict: true
          most: 1
          share: 0.5
          disk: ssd
          table: tables/prices.json
          side: right
          names: [a, b]
          tiers: [{label: gold, points: 2.5}]
          zones: [east, west]
          ports: [443, 80]
          prices: {small: 0.25}
