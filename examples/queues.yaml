# Two teams. One borrows what is idle, up to its max, until the other wants its guarantee back.
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata: {name: research}
spec:
  weight: 2
  guaranteed: {cpu: 16}
---
apiVersion: berth.dev/v1alpha1
kind: Queue
metadata: {name: reports}
spec:
  guaranteed: {cpu: 8}
  max: {cpu: 40}
  namespaces: [default]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reports}
spec:
  replicas: 12
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports, berth.dev/queue: reports}
    spec:
      schedulerName: berth
      containers:
        - name: main
          image: nginx
          resources: {requests: {cpu: "4"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: research}
spec:
  replicas: 0
  selector:
    matchLabels: {app: research}
  template:
    metadata:
      labels: {app: research, berth.dev/queue: research}
    spec:
      schedulerName: berth
      containers:
        - name: main
          image: nginx
          resources: {requests: {cpu: "4"}}
