# For a sandbox, which simulates any Node that is created in it.
apiVersion: v1
kind: Node
metadata: {name: big-1}
status: {capacity: {cpu: 16, memory: 64Gi}}
