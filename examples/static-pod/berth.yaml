# Goes in /etc/kubernetes/manifests/, in place of kube-scheduler.yaml. See docs/adopting.md.
apiVersion: v1
kind: Pod
metadata:
  name: berth
  namespace: kube-system
  labels: {component: berth, tier: control-plane}
spec:
  hostNetwork: true
  priorityClassName: system-node-critical
  priority: 2000001000
  securityContext:
    runAsUser: 0  # Only root can read scheduler.conf.
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: berth
      image: berth:0.1.0
      command: [berth]
      args:
        - run
        - --config=/etc/kubernetes/berth/config.yaml
        - --kubeconfig=/etc/kubernetes/scheduler.conf
        - --listen=127.0.0.1:10265
      startupProbe:
        httpGet: {host: 127.0.0.1, port: 10265, path: /livez}
        periodSeconds: 2
        failureThreshold: 60
      livenessProbe:
        httpGet: {host: 127.0.0.1, port: 10265, path: /livez}
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: {host: 127.0.0.1, port: 10265, path: /readyz}
        timeoutSeconds: 5
      resources:
        requests: {cpu: 250m, memory: 256Mi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: config, mountPath: /etc/kubernetes/berth, readOnly: true}
        - {name: kubeconfig, mountPath: /etc/kubernetes/scheduler.conf, readOnly: true}
  volumes:
    - name: config
      hostPath: {path: /etc/kubernetes/berth, type: Directory}
    - name: kubeconfig
      hostPath: {path: /etc/kubernetes/scheduler.conf, type: File}
