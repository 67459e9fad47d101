# The source of charts/berth/values.schema.json. `config`, `preset` and `prometheus` come from code.
$schema: http://json-schema.org/draft-07/schema#
type: object
additionalProperties: false
required: [mode, rollback, config, image, rollbackImage, plugins, routing, metrics, tls, replicas,
  logFormat, podSecurityContext]
properties:
  global: {type: object}  # Helm passes it to a subchart.
  mode: {enum: [scheduler, extender]}
  rollback: {type: boolean}
  alsoServe:
    type: array
    uniqueItems: true
    maxItems: 16
    items: {type: string, pattern: "^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$"}
  podGroupDefinition: {type: boolean}
  queues:
    type: object
    additionalProperties: false
    properties:
      definition: {type: boolean}
      labelPolicy: {type: boolean}
      status: {type: boolean}
  resizing:
    type: object
    additionalProperties: false
    properties:
      enabled: {type: boolean}
      apply: {type: boolean}
  federation:
    type: object
    additionalProperties: false
    properties:
      enabled: {type: boolean}
      strategy: {enum: [spread, pack]}
      startTimeout: {type: string, pattern: "^([0-9]{1,6}[hms]){1,3}$"}
      trustKubeconfigs: {type: boolean}
      replicas: {$ref: "#/definitions/replicas"}
      resources: {$ref: "#/definitions/resources"}
  extenderSecrets:
    type: array
    uniqueItems: true
    maxItems: 100
    items: {$ref: "#/definitions/objectName"}
  image:
    type: object
    additionalProperties: false
    required: [repository, pullPolicy]
    properties:
      repository: {$ref: "#/definitions/repository"}
      tag: {$ref: "#/definitions/tag"}
      pullPolicy: {enum: [Always, IfNotPresent, Never]}
  imagePullSecrets:
    type: array
    items:
      type: object
      additionalProperties: false
      required: [name]
      properties: {name: {$ref: "#/definitions/objectName"}}
  rollbackImage:
    type: object
    additionalProperties: false
    required: [repository]
    properties:
      repository: {$ref: "#/definitions/repository"}
      tag: {$ref: "#/definitions/tag"}
  plugins:
    type: object
    additionalProperties: false
    required: [files]
    properties:
      files:
        type: object
        propertyNames: {pattern: "^[A-Za-z0-9_][-A-Za-z0-9_.]{0,252}$"}
        additionalProperties: {type: string}
      configMap: {$ref: "#/definitions/optionalName"}
      load:
        type: array
        maxItems: 1000
        items: {type: string, pattern: "^[A-Za-z0-9_/][-A-Za-z0-9_./]*$"}
  routing:
    type: object
    additionalProperties: false
    required: [enabled, method, webhook]
    properties:
      enabled: {type: boolean}
      method: {enum: [auto, policy, webhook]}
      schedulerName: {$ref: "#/definitions/labelValue"}
      nodeSelector: {$ref: "#/definitions/labels"}
      tolerations:
        type: array
        maxItems: 100
        items:
          $ref: "#/definitions/lastingToleration"
      webhook:
        type: object
        additionalProperties: false
        required: [port, replicas]
        properties:
          port: {type: integer, minimum: 1024, maximum: 65535}
          replicas: {$ref: "#/definitions/replicas"}
          resources: {$ref: "#/definitions/resources"}
  metrics:
    type: object
    additionalProperties: false
    required: [enabled, readers, labels]
    properties:
      enabled: {type: boolean}
      readers:
        type: array
        items:
          type: object
          additionalProperties: false
          required: [namespace, name]
          properties:
            namespace: {$ref: "#/definitions/objectName"}
            name: {$ref: "#/definitions/objectName"}
      serviceMonitor: {type: boolean}
      alerts: {type: boolean}
      labels: {$ref: "#/definitions/labels"}
  tls:
    type: object
    additionalProperties: false
    properties:
      existingSecret: {$ref: "#/definitions/optionalName"}
      caBundle: {type: string, pattern: "^$|-----BEGIN CERTIFICATE-----"}
  replicas: {$ref: "#/definitions/replicas"}
  logFormat: {enum: [text, json]}
  resources: {$ref: "#/definitions/resources"}
  priorityClassName: {$ref: "#/definitions/optionalName"}
  disruptionBudget: {type: boolean}
  flowSchema: {type: boolean}
  nodeSelector: {$ref: "#/definitions/labels"}
  tolerations:
    type: array
    items:
      type: object
      additionalProperties: false
      properties:
        <<: &toleration
          key: {$ref: "#/definitions/labelKey"}
          operator: {enum: [Equal, Exists]}
          value: {$ref: "#/definitions/labelValue"}
          effect: {enum: [NoSchedule, PreferNoSchedule, NoExecute]}
        tolerationSeconds: {type: integer}
  affinity:
    type: object
    propertyNames: {enum: [nodeAffinity, podAffinity, podAntiAffinity]}
  podAnnotations:
    type: object
    propertyNames: {$ref: "#/definitions/labelKey"}
    additionalProperties: {type: string}
  podLabels: {$ref: "#/definitions/labels"}
  podSecurityContext:
    type: object
    propertyNames:
      enum: [appArmorProfile, fsGroup, fsGroupChangePolicy, runAsGroup, runAsNonRoot, runAsUser,
        seLinuxChangePolicy, seLinuxOptions, seccompProfile, supplementalGroups,
        supplementalGroupsPolicy, sysctls]
definitions:
  repository: {type: string, pattern: "^([A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]+)?/)?[a-z0-9][-a-z0-9._/]*$"}
  tag: {type: string, pattern: "^([A-Za-z0-9_][-A-Za-z0-9_.]{0,127}(@sha256:[0-9a-f]{64})?)?$"}
  objectName: {type: string, pattern: "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$"}
  optionalName: {type: string, pattern: "^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?)?$"}
  labelKey:
    type: string
    pattern: "^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"
  labelValue: {type: string, pattern: "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$"}
  labels:
    type: object
    maxProperties: 100
    propertyNames: {$ref: "#/definitions/labelKey"}
    additionalProperties: {$ref: "#/definitions/labelValue"}
  lastingToleration: {type: object, additionalProperties: false, properties: *toleration}
  replicas: {type: integer, minimum: 1, maximum: 20}
  resources:
    type: object
    propertyNames: {enum: [requests, limits]}
    additionalProperties:
      type: object
      additionalProperties:
        type: [string, number]
        minimum: 0
        pattern: "^([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$"
