apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
parallelism: 4
percentageOfNodesToScore: 50
podInitialBackoffSeconds: 2
podMaxBackoffSeconds: 20
enableProfiling: true
enableContentionProfiling: true
delayCacheUntilActive: true
clientConnection:
  kubeconfig: /etc/berth/kubeconfig
  acceptContentTypes: application/json
  contentType: application/json
  qps: 200
  burst: 400
leaderElection:
  leaderElect: true
  leaseDuration: 30s
  renewDeadline: 20s
  retryPeriod: 4s
  resourceLock: leases
  resourceName: berth-sample
  resourceNamespace: berth-system
extenders:
  - urlPrefix: https://gpus.example.com/scheduler
    filterVerb: filter
    prioritizeVerb: prioritize
    preemptVerb: preempt
    bindVerb: bind
    weight: 5
    enableHTTPS: true
    httpTimeout: 1m30s
    nodeCacheCapable: true
    ignorable: false
    managedResources: [{name: example.com/gpu, ignoredByScheduler: true}]
    tlsConfig:
      insecure: false
      serverName: gpus.example.com
      caFile: /etc/berth/ca.crt
      certFile: /etc/berth/client.crt
      keyFile: /etc/berth/client.key
  - urlPrefix: https://disks.example.com
    filterVerb: filter
    ignorable: true
    tlsConfig:
      caData: LS0tLS1CRUdJTiBTQU1QTEUtLS0tLQ==
      certData: LS0tLS1CRUdJTiBTQU1QTEUtLS0tLQ==
      keyData: LS0tLS1CRUdJTiBTQU1QTEUtLS0tLQ==
profiles:
  - schedulerName: berth
    percentageOfNodesToScore: 75
    plugins:
      multiPoint:
        disabled: [{name: ImageLocality}]
        enabled:
          - {name: TurnTaking}
          - {name: DaemonSetHeadroom}
          - {name: JobSpread, weight: 2}
          - {name: Fragmentation, weight: 3}
          - {name: FewestVictims}
          - {name: MarginalCost, weight: 4}
          - {name: StrandedResources, weight: 5}
          - {name: PriorityMix, weight: 6}
          - {name: PriorityBands}
          - {name: EvictionCost, weight: 7}
          - {name: TenantPools}
          - {name: PodCaps}
          - {name: MaxPerNode}
          - {name: FreeResources, weight: 8}
          - {name: StartFailures, weight: 9}
          - {name: OwnerCell, weight: 10}
          - {name: RandomAmongBest}
          - {name: Alternates}
          - {name: Expression, weight: 11}
          - {name: ImageAffinity, weight: 12}
          - {name: LoadAware, weight: 13}
          - {name: LimitRatio, weight: 14}
          - {name: PodCountTieBreak}
    pluginConfig:
      - name: NodeAffinity
        args:
          addedAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions: [{key: tier, operator: In, values: [batch]}]
                  matchFields: [{key: metadata.name, operator: NotIn, values: [n0]}]
            preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 10
                preference:
                  matchExpressions: [{key: disk, operator: In, values: [ssd]}]
                  matchFields: [{key: metadata.name, operator: In, values: [n1]}]
      - name: NodeResourcesFit
        args:
          apiVersion: kubescheduler.config.k8s.io/v1
          kind: NodeResourcesFitArgs
          ignoredResources: [example.com/gpu]
          ignoredResourceGroups: [example.org]
          scoringStrategy:
            type: RequestedToCapacityRatio
            resources: [{name: cpu, weight: 3}, {name: memory, weight: 2}]
            requestedToCapacityRatio:
              shape: [{utilization: 0, score: 1}, {utilization: 100, score: 10}]
      - name: VolumeBinding
        args: {bindTimeoutSeconds: 300, shape: [{utilization: 50, score: 5}]}
      - name: PodTopologySpread
        args:
          defaultingType: List
          defaultConstraints:
            - maxSkew: 2
              topologyKey: topology.kubernetes.io/zone
              whenUnsatisfiable: DoNotSchedule
              minDomains: 3
              nodeAffinityPolicy: Ignore
              nodeTaintsPolicy: Honor
              matchLabelKeys: [pod-template-hash]
      - name: InterPodAffinity
        args: {hardPodAffinityWeight: 5, ignorePreferredTermsOfExistingPods: true}
      - {name: DynamicResources, args: {filterTimeout: 5s}}
      - name: DefaultPreemption
        args: {minCandidateNodesPercentage: 20, minCandidateNodesAbsolute: 50}
      - name: NodeResourcesBalancedAllocation
        args: {resources: [{name: cpu, weight: 1}, {name: ephemeral-storage, weight: 1}]}
      - {name: Gangs, args: {timeout: 5m}}
      - {name: Locality, args: {rackLabel: example.com/rack, wait: 1500ms}}
      - {name: Reservations, args: {plainPods: true, backfill: false, after: 1m, patience: 2h}}
      - {name: TurnTaking, args: {tenantLabel: example.com/tenant}}
      - {name: MarginalCost, args: {resources: [cpu, memory]}}
      - {name: StrandedResources, args: {resources: [cpu, nvidia.com/gpu]}}
      - {name: PriorityMix, args: {productionPriority: 5000}}
      - {name: PriorityBands, args: {bands: [{lowest: 5000, highest: 9000}]}}
      - {name: EvictionCost, args: {pointsPerVictim: 50, candidates: 8}}
      - name: TenantPools
        args:
          poolLabel: example.com/pool
          reservedPools: [gold]
          requirePool: true
          exemptNamespaces: [monitoring]
      - name: PodCaps
        args:
          maxPods: 60
          maxStarting: 4
          poolLabel: example.com/pool
          pools: [{name: gold, maxPods: 30, maxStarting: 2}]
      - name: FreeResources
        args:
          resources: [{name: cpu, multiplier: 2}]
          poolLabel: example.com/pool
          pools: [{name: gold, resources: [{name: memory, multiplier: -1.5}]}]
      - {name: StartFailures, args: {halfLife: 10m}}
      - {name: OwnerCell, args: {cellLabel: example.com/cell}}
      - {name: RandomAmongBest, args: {count: 5, maxPointsBehind: 20}}
      - {name: Alternates, args: {maxAttempts: 2}}
      - name: Expression
        args:
          filters:
            - name: of-the-pod
              message: node(s) did not suit the pod
              expression: >-
                pod.name != pod.namespace && size(pod.labels) + size(pod.annotations) >= 0
                && pod.priority >= 0 && pod.requests.cpu >= 0 && size(pod.images) > 0
                && pod.owner.kind + pod.owner.name != "Node"
            - name: of-the-node
              expression: >-
                node.name != "" && size(node.labels) + size(node.annotations) >= 0
                && node.taints.all(t, t.key + t.value + t.effect != "") && size(node.images) >= 0
                && node.allocatable.cpu >= node.requested.cpu && node.podCount < 100
          scores:
            - {name: roomy, weight: 3, expression: 'node.free.memory - quantity("1Gi").asInteger()'}
      - {name: LoadAware, args: {cpuPercent: 70, memoryPercent: 80, maxWait: 2m}}
      - {name: LimitRatio, args: {cpuPercent: 200, memoryPercent: 120}}
      - {name: PodCountTieBreak, args: {prefer: Most}}
  - schedulerName: by-point
    plugins:
      multiPoint: {disabled: [{name: "*"}]}
      preEnqueue: {enabled: [{name: SchedulingGates}], disabled: [{name: "*"}]}
      queueSort: {enabled: [{name: TurnTaking}], disabled: [{name: "*"}]}
      preFilter: {enabled: [{name: NodeResourcesFit}], disabled: [{name: "*"}]}
      filter: {enabled: [{name: NodeResourcesFit}, {name: Queues}], disabled: [{name: "*"}]}
      postFilter: {enabled: [{name: DefaultPreemption}], disabled: [{name: "*"}]}
      preScore: {enabled: [{name: TaintToleration}], disabled: [{name: "*"}]}
      score: {enabled: [{name: TaintToleration, weight: 7}], disabled: [{name: "*"}]}
      reserve: {enabled: [{name: Alternates}], disabled: [{name: "*"}]}
      permit: {enabled: [], disabled: [{name: "*"}]}
      preBind: {enabled: [], disabled: [{name: "*"}]}
      bind: {enabled: [{name: DefaultBinder}], disabled: [{name: "*"}]}
      postBind: {enabled: [], disabled: [{name: "*"}]}
    pluginConfig:
      - {name: TurnTaking, args: {tenantLabel: example.com/tenant}}
