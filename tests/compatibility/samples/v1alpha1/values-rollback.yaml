rollback: true
rollbackImage: {repository: registry.example.com/kube-scheduler, tag: v1.34.3}
queues: {definition: false, labelPolicy: false, status: false}
