# Each workload tries other defaults. Those without a namespace go to `default`.
apiVersion: v1
kind: Namespace
metadata: {name: limited}
---
apiVersion: v1
kind: LimitRange
metadata: {name: bounds, namespace: limited}
spec:
  limits:
    - type: Container
      max: {cpu: 2}
      min: {ephemeral-storage: 1Mi}
      default: {memory: 1Gi}
      defaultRequest: {cpu: 250m}
    - {type: Pod, max: {cpu: 8}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: usual}
value: 7
globalDefault: true
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: patient}
value: 1000
preemptionPolicy: Never
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: boxed}
handler: boxed
overhead: {podFixed: {cpu: 50m, memory: 64Mi}}
scheduling:
  nodeSelector: {runtime: boxed}
  tolerations: [{key: boxed, operator: Exists}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: usual
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: disk.example.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu}
spec:
  spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}
---
apiVersion: v1
kind: Node
metadata: {name: plain, labels: {pool: a}}
status: {capacity: {cpu: 4, memory: 8Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: cordoned, labels: {pool: a}}
spec: {taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}], unschedulable: true}
status: {capacity: {cpu: 4, memory: 8Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: tainted, labels: {pool: a}}
spec: {taints: [{key: theirs, effect: NoSchedule}]}
status: {capacity: {cpu: 4, memory: 8Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: other, labels: {pool: b}}
status: {capacity: {cpu: 4, memory: 8Gi, pods: 110}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, tenant: red}}
    spec:
      priorityClassName: patient
      runtimeClassName: boxed
      nodeSelector: {pool: a}
      tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: web}}
              matchLabelKeys: [pod-template-hash, absent]
              mismatchLabelKeys: [tenant]
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 3
              podAffinityTerm: {topologyKey: pool, labelSelector: {}, matchLabelKeys: [tenant]}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: pool
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: web}}
          matchLabelKeys: [pod-template-hash]
      initContainers:
        - {name: proxy, image: proxy, restartPolicy: Always, resources: {limits: {cpu: 0.0005}}}
        - {name: setup, image: setup, resources: {limits: {cpu: 3, memory: 1e9}}}
      containers:
        - name: web
          image: web
          resources: {requests: {cpu: 100500u}, limits: {cpu: 1, example.com/dongle: 2}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  ordinals: {start: 3}
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: db}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}
    - metadata: {name: log}
      spec:
        accessModes: [ReadWriteOncePod]
        storageClassName: ""
        resources: {requests: {storage: 1000000}}
  template:
    metadata: {labels: {app: db}}
    spec:
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: pool, labelSelector: {}, matchLabelKeys: [apps.kubernetes.io/pod-index]}
      volumes:
        - {name: data, emptyDir: {}}
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      containers: [{name: db, image: db}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations:
        - {key: node.kubernetes.io/not-ready, operator: Exists}
        - key: node.kubernetes.io/unreachable
          operator: Exists
          effect: NoExecute
          tolerationSeconds: 5
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: NotIn, values: [b]}]}]
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: pool, operator: Exists}]}}
      containers:
        - name: agent
          image: agent
          ports: [{containerPort: 9100}, {containerPort: 53, protocol: UDP}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 5
  completions: 2
  completionMode: Indexed
  template:
    spec:
      restartPolicy: Never
      schedulerName: berth
      resourceClaims: [{name: mine, resourceClaimTemplateName: gpu}, {name: ours, resourceClaimName: x}]
      containers: [{name: train, image: train}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: later}
spec:
  suspend: true
  template:
    spec: {restartPolicy: Never, containers: [{name: a, image: a}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: queue, namespace: limited}
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      initContainers: [{name: first, image: a}]
      containers:
        - {name: bare, image: a}
        - {name: capped, image: a, resources: {limits: {cpu: 1500m}}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: shared}
spec:
  selector: {matchExpressions: [{key: app, operator: In, values: [shared]}]}
  template:
    metadata: {labels: {app: shared}}
    spec:
      resources: {limits: {cpu: 2, memory: 2Gi}}
      tolerations: [{operator: Exists}]
      containers:
        - {name: a, image: a, resources: {requests: {cpu: 300m}}}
        - {name: b, image: b, resources: {limits: {cpu: 400m}}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: old}
spec:
  template:
    metadata: {labels: {app: old}}
    spec:
      schedulingGates: [{name: example.com/wait}]
      containers: [{name: a, image: a, resources: {requests: {memory: null}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: lone}
spec:
  resources: {requests: {cpu: 1}}
  containers:
    - name: a
      image: a
      ports: [{containerPort: 80, hostPort: 8080, hostIP: 127.0.0.1}]
      resources: {limits: {hugepages-2Mi: 4Mi, memory: 10Mi}}
