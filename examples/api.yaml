# For whichever scheduler the cluster has. It fits the sandbox, but not with a zone lost.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 9
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: api
          image: nginx
          resources:
            requests: {cpu: "3", memory: 2Gi}
