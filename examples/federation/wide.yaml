# Its 12 CPUs are within a sandbox member's total, and more than any of its nodes has.
apiVersion: batch/v1
kind: Job
metadata: {name: wide}
spec:
  managedBy: berth.dev/federation
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: work
          image: busybox:1
          command: [sleep, "3"]
          resources:
            requests: {cpu: 12, memory: 1Gi}
