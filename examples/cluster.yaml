# A small cluster to try the commands on, in the form that `kubectl get -o yaml` prints:
#   berth explain --from examples/cluster.yaml
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: n1, labels: {kubernetes.io/hostname: n1, topology.kubernetes.io/zone: a}}
    status: &standard {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}}
  - apiVersion: v1
    kind: Node
    metadata: {name: n2, labels: {kubernetes.io/hostname: n2, topology.kubernetes.io/zone: a}}
    status: *standard
  - apiVersion: v1
    kind: Node
    metadata: {name: n3, labels: {kubernetes.io/hostname: n3, topology.kubernetes.io/zone: b}}
    status: *standard
  - apiVersion: v1
    kind: Node
    metadata: {name: n4, labels: {kubernetes.io/hostname: n4, topology.kubernetes.io/zone: b}}
    spec: {unschedulable: true}
    status: *standard
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu1, labels: {kubernetes.io/hostname: gpu1, topology.kubernetes.io/zone: b}}
    spec: {taints: [{key: nvidia.com/gpu, effect: NoSchedule}]}
    status: {allocatable: {cpu: "16", memory: 64Gi, pods: "110", nvidia.com/gpu: "2"}}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: db-0
      labels: {app: db}
      ownerReferences: &db [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true}]
    spec:
      nodeName: n1
      containers: &database [{name: db, image: postgres, resources: {requests: {cpu: "6", memory: 24Gi}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: db-1, labels: {app: db}, ownerReferences: *db}
    spec: {nodeName: n3, containers: *database}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: search-0
      labels: {app: search}
      ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: search, uid: search, controller: true}]
    spec:
      nodeName: n2
      containers: [{name: search, image: solr, resources: {requests: {cpu: 4800m, memory: 8Gi}}}]

  # Pending.
  - apiVersion: v1
    kind: Pod
    metadata: {name: checkout, labels: {app: checkout}}
    spec:
      containers: [{name: app, image: checkout, resources: {requests: {cpu: "4", memory: 4Gi}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: train}
    spec:
      containers:
        - name: train
          image: trainer
          resources: {requests: {cpu: "2", nvidia.com/gpu: "1"}, limits: {nvidia.com/gpu: "1"}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: report}
    spec:
      schedulingGates: [{name: example.com/approval}]
      containers: [{name: report, image: report, resources: {requests: {cpu: "1"}}}]
