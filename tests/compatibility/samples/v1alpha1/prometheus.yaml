url: https://prometheus.example.com/prefix
bearerTokenFile: token
headers: {X-Scope-OrgID: lab}
tlsConfig: {caFile: ca.crt, certFile: client.crt, keyFile: client.key, serverName: prometheus}
queries:
  nodeCpu: sum by (node) (rate(node_cpu[$window]))
  nodeMemory: sum by (node) (node_memory)
  containerCpu: rate(container_cpu{namespace=~"$namespace"}[$window])
  containerMemory: max_over_time(container_memory{namespace=~"$namespace"}[$window])
