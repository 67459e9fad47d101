# Recommends sizes for the pods of web.yaml. With `mode: Apply`, it resizes them in place.
apiVersion: berth.dev/v1alpha1
kind: ResizePolicy
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  mode: Recommend
  min: {cpu: 50m, memory: 64Mi}
  max: {cpu: 2, memory: 4Gi}
