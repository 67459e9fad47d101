# Written by users.
apiVersion: v1
kind: Namespace
metadata:
  name: lab
  labels: {berth.dev/queue: training, berth.dev/scheduler: berth}
  annotations: {berth.dev/pools: "gold, silver"}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {berth.dev/pool: gold, berth.dev/simulated: "true"}
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  images: [{names: [example.com/base:1, example.com/data:2], sizeBytes: 1000}]
---
apiVersion: v1
kind: Pod
metadata:
  name: member
  namespace: lab
  labels: {berth.dev/queue: research, berth.dev/route: "false"}
  annotations:
    berth.dev/gang: train
    berth.dev/gang-size: "4"
    berth.dev/gang-leader: "true"
    berth.dev/gang-timeout: 1h30m
    berth.dev/required-topology: topology.kubernetes.io/zone
    berth.dev/preferred-topology: kubernetes.io/hostname,example.com/rack
    berth.dev/duration: 45m
    berth.dev/near-pods: app=cache,shard in (1,2)
    berth.dev/near-nodes: n1, node/n2
    berth.dev/locality-wait: pods=1s,nodes=10s,rack=0
    berth.dev/simulated-run-seconds: "7.5"
    berth.dev/simulated-stop-seconds: "2"
    berth.dev/simulated-use: cpu=500m,memory=200Mi
spec: {schedulerName: berth, containers: [{name: main, image: app}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: choosy
  namespace: lab
  labels: {berth.dev/max-per-node-group: db}
  annotations:
    berth.dev/max-per-node: "2"
    berth.dev/required-images: example.com/base:1
    berth.dev/preferred-images: example.com/data:2, example.com/other:3
spec: {schedulerName: berth, containers: [{name: main, image: app}]}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: wishing
  namespace: lab
  annotations:
    berth.dev/cluster-selector: region=eu,tier!=spot
    berth.dev/cluster-preference: gpus
    berth.dev/start-timeout: 10m
    berth.dev/move-after: 1h
spec: {managedBy: berth.dev/federation}
---
# Written by Berth.
apiVersion: v1
kind: Pod
metadata:
  name: resized
  namespace: lab
  uid: pod-uid
  annotations:
    berth.dev/fence: "1234"
    berth.dev/locality-level: rack
    berth.dev/resize-record: '{"uid":"pod-uid","original":{"main":{"requests":{"cpu":"1","memory":"1Gi"},"limits":{"memory":"2Gi"}}},"resizedAt":1767323045,"infeasibleAt":1767323046,"failedAt":1767323047,"oomKills":{"main":{"at":1767323048,"memory":536870912}}}'
spec: {nodeName: n1, containers: [{name: main, image: app}]}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sent
  namespace: lab
  uid: job-uid
  finalizers: [berth.dev/federation]
  annotations:
    berth.dev/cluster: east
    berth.dev/federation-record: '{"version":1,"uid":"job-uid","member":"east","identity":"east-uid","attempt":"a1","copyUid":"copy-uid","since":1767323045.5,"started":true,"withdrawing":"its member is silent","problem":"it is suspended","reasons":{"west":"no node fits"}}'
spec: {managedBy: berth.dev/federation}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: copy
  namespace: lab
  labels: {berth.dev/origin-uid: job-uid}
  annotations: {berth.dev/hub-uid: hub-uid, berth.dev/federation-attempt: a1}
spec: {template: {metadata: {labels: {berth.dev/origin-uid: job-uid}}}}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: berth
  namespace: kube-system
  annotations:
    berth.dev/settled: "2026-01-02T03:04:05.000000Z"
    berth.dev/configuration: '{"version":1,"holder":"berth-0","schedulerNames":["berth"],"configuration":{"profiles":[{"schedulerName":"berth","plugins":{"preEnqueue":[["SchedulingGates",1]],"queueSort":[["PrioritySort",1]],"filter":[["NodeResourcesFit",1],["TenantPools",1],["MaxPerNode",1],["ByNode",1],["ImageAffinity",2]],"postFilter":[["DefaultPreemption",1]],"score":[["NodeResourcesFit",1],["ByNode",1],["ImageAffinity",2]],"reserve":[["Alternates",1]]},"args":{"NodeResourcesFit":{"ignoredResources":[],"ignoredResourceGroups":[],"scoringStrategy":{"type":"LeastAllocated","resources":[{"name":"cpu","weight":1},{"name":"memory","weight":1}]}},"TenantPools":{"poolLabel":"berth.dev/pool","reservedPools":[],"requirePool":false,"exemptNamespaces":["kube-system"]},"Alternates":{"maxAttempts":2}},"percentageOfNodesToScore":75,"userPlugins":["ByNode"],"argsWithheld":["ByNode"]}],"extenders":[{"name":"https://gpus.example.com","verbs":["filter","prioritize","preempt","bind"],"weight":5,"ignorable":true,"managedResources":["example.com/gpu"]}],"seed":7,"parallelism":4,"podInitialBackoffSeconds":2,"podMaxBackoffSeconds":20}}'
spec: {holderIdentity: "", leaseDurationSeconds: 1, renewTime: "2026-01-02T03:04:05.000000Z"}
---
# Written by the chart, which reads the first two in an upgrade.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
  annotations:
    berth.dev/lease: kube-system/berth-batch
    berth.dev/serves: batch,services,volcano
spec: {template: {metadata: {annotations: {berth.dev/plugins-checksum: 0123abcd}}}}
