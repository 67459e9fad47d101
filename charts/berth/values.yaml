# scheduler: Berth places the pods that name one of its profiles.
# extender: Berth answers the cluster's kube-scheduler, which you point at it.
mode: scheduler

# Runs stock kube-scheduler in Berth's place, under the same names and Lease.
rollback: false

# The plugins that every profile starts from:
# default, pack, borg, spark, nova, load, spread, binpack or random.
preset: default

# The fields of a KubeSchedulerConfiguration. Each profile must have a schedulerName.
config:
  profiles:
    - schedulerName: berth

# More scheduler names for the first profile, such as volcano. Only where their owner does not run.
alsoServe: []

# Installs coscheduling's PodGroup definition, unless the cluster has one. It stays on uninstall.
podGroupDefinition: false

queues:
  # Installs the Queue definition, unless the cluster has one. It stays on uninstall.
  definition: true
  # Forbids changing a bound pod's label berth.dev/queue. It needs Kubernetes 1.30.
  labelPolicy: true
  # Lets Berth write each Queue's status. Leave it on in only one release of a cluster.
  status: true

# Where use is read from. With no url, it is the metrics API.
# The other fields of --prometheus-config go here too, such as headers and bearerTokenFile.
prometheus:
  url: ""
  queries: {}
  # A Secret with credentials. A relative path in those fields names one of its keys.
  secret: ""

resizing:
  # Installs the ResizePolicy definition, which stays on uninstall, and lets Berth recommend.
  # Leave it on in only one release of a cluster.
  enabled: true
  # Lets Berth resize pods, in any namespace that has a policy which asks for it.
  apply: false

# Runs `berth federate`, which sends Jobs to member clusters. Turn it on in only one release of a hub.
federation:
  # Also installs the MemberCluster definition, which stays on uninstall.
  enabled: false
  strategy: spread  # or pack
  # How long a Job's pods may go without nodes on a member before another is tried.
  startTimeout: 5m
  # Lets members' kubeconfigs run commands and name files in Berth's pod.
  trustKubeconfigs: false
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}

# Secrets with the TLS files that config.extenders name. Each is mounted in /etc/berth/extenders/NAME.
extenderSecrets: []

image:
  repository: berth
  tag: ""  # The chart's appVersion. It may end in @sha256:….
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Only for `rollback`. Change it now if your nodes pull from a mirror.
rollbackImage:
  repository: registry.k8s.io/kube-scheduler
  tag: ""  # The API server's version.

plugins:
  # Contents by file name, mounted in /etc/berth/plugins. Each .py file is loaded.
  files: {}
  # Or a ConfigMap of your own, mounted there.
  configMap: ""
  # What else to load: .py keys of that ConfigMap, and modules or absolute paths in the image.
  load: []

# Sends the new pods of namespaces labelled berth.dev/scheduler=NAME to the profile NAME.
routing:
  enabled: false
  # policy (a MutatingAdmissionPolicy), webhook, or auto: policy where the cluster serves it.
  method: auto
  schedulerName: ""  # The first profile's.
  # Added to each routed pod, to put it on Berth's node pool.
  nodeSelector: {}
  tolerations: []
  webhook:
    port: 10266
    replicas: 2
    resources:
      requests: {cpu: 20m, memory: 96Mi}

metrics:
  # Serves /metrics, over TLS, to whoever is bound to the ClusterRole NAME-metrics-reader.
  enabled: false
  # Service accounts to bind to it, such as Prometheus's: [{namespace: …, name: …}].
  readers: []
  # These two need the Prometheus Operator, and `enabled`.
  serviceMonitor: false
  alerts: false
  # For both, so that your Prometheus selects them.
  labels: {}

# For /metrics, the extender and the webhook. By default the chart makes its own certificates.
tls:
  # A Secret with tls.crt, tls.key and ca.crt, for NAME.NAMESPACE.svc and
  # NAME-webhook.NAMESPACE.svc.
  existingSecret: ""
  # That Secret's ca.crt, as PEM. Only the webhook needs it here.
  caBundle: ""

replicas: 2
logFormat: text  # or json
resources:
  requests: {cpu: 250m, memory: 256Mi}
# By default the chart makes a class of its own, of the highest value that users can have.
priorityClassName: ""
disruptionBudget: true
flowSchema: true

# For Berth's own pods.
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
