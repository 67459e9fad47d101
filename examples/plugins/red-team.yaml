# Thirteen pods of one team: one more than six nodes take at two each.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: red
spec:
  replicas: 13
  selector:
    matchLabels: {team: red}
  template:
    metadata:
      labels: {team: red}
    spec:
      schedulerName: berth
      containers:
        - name: web
          image: nginx
          resources:
            requests: {cpu: 100m}
