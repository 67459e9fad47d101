# Runs on whichever member has room for all three pods.
apiVersion: batch/v1
kind: Job
metadata: {name: pi}
spec:
  managedBy: berth.dev/federation
  parallelism: 3
  completions: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: pi
          image: perl:5
          command: [perl, -Mbignum=bpi, -E, say bpi(2000)]
          resources:
            requests: {cpu: 2, memory: 256Mi}
