# Each reader runs beside a cache pod. If those nodes are full it waits 10 s for one of them,
# then 3 s for their zone, and then takes any node.
apiVersion: v1
kind: Pod
metadata:
  name: cache
  labels: {app: cache}
spec:
  schedulerName: berth
  containers:
    - name: main
      image: redis
      resources: {requests: {cpu: 500m}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: readers}
spec:
  parallelism: 4
  completions: 4
  template:
    metadata:
      annotations:
        berth.dev/near-pods: app=cache
        berth.dev/locality-wait: pods=10s
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          resources: {requests: {cpu: "1"}}
