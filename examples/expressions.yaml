# Rules that need no Python. docs/expressions.md explains them.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: berth
    plugins:
      multiPoint:
        enabled:
          - {name: Expression, weight: 2}
    pluginConfig:
      - name: Expression
        args:
          filters:
            - name: headroom
              expression: >-
                pod.priority >= 1000 ||
                node.free.memory - pod.requests.memory >= quantity("2Gi").asInteger()
              message: node(s) keep their last 2Gi for urgent pods
          scores:
            - name: newest
              expression: int(node.labels[?"example.com/generation"].orValue("0"))
