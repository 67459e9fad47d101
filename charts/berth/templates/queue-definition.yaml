{{- define "berth.queueAmounts" -}}
type: object
maxProperties: 32
additionalProperties:
  x-kubernetes-int-or-string: true
  anyOf: [{type: integer}, {type: string}]
  minimum: 0
  maxLength: 128
  pattern: "^[+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$"
x-kubernetes-validations:
  - rule: >-
      self.all(name, name in ['cpu', 'memory', 'ephemeral-storage', 'pods']
      || name.startsWith('hugepages-') || name.startsWith('attachable-volumes-')
      || (name.contains('/') && !name.startsWith('count/') && !name.startsWith('limits.')
      && !name.startsWith('requests.')))
    message: names a resource that pods cannot request; use a name such as cpu, memory, pods or nvidia.com/gpu
{{- end }}
{{- if and (include "berth.queuesHave" (list . "definition")) (include "berth.mayDefine" (list . "queues.berth.dev")) }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.berth.dev
  annotations:
    # Deleting it would delete every Queue.
    helm.sh/resource-policy: keep
spec:
  group: berth.dev
  scope: Cluster
  names: {kind: Queue, listKind: QueueList, plural: queues, singular: queue}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Parent, type: string, jsonPath: .spec.parent}
        - {name: Weight, type: integer, jsonPath: .spec.weight}
        - {name: Share, type: number, jsonPath: .status.share}
        - {name: Pods, type: string, jsonPath: .status.used.pods}
        - {name: Pending, type: integer, jsonPath: .status.pending}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: A share of the cluster. Pods, or their Namespace, have its name in the label berth.dev/queue.
          x-kubernetes-validations:
            - rule: self.metadata.name.size() <= 63
              message: a queue's name must fit in a label, which takes 63 characters
            - rule: "!has(self.spec) || !has(self.spec.parent) || self.spec.parent != self.metadata.name"
              message: a queue cannot be its own parent
          properties:
            metadata:
              type: object
              properties:
                name: {type: string}
            spec:
              type: object
              default: {}
              properties:
                parent:
                  type: string
                  description: The queue that it is part of.
                  maxLength: 63
                  pattern: "^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$"
                weight:
                  type: integer
                  description: Its part, against its siblings', of what is not guaranteed.
                  default: 1
                  minimum: 1
                  maximum: 1000000
                guaranteed:
                  description: What it may take back from queues that have borrowed, by resource.
                  {{- include "berth.queueAmounts" . | nindent 18 }}
                max:
                  description: The most that it and the queues below it may use, by resource.
                  {{- include "berth.queueAmounts" . | nindent 18 }}
                order:
                  type: string
                  description: If unset, FAIR among its children and FIFO among its jobs.
                  enum: [FIFO, FAIR]
                namespaces:
                  type: array
                  description: Those that may use it and the queues below it. If unset, any; if empty, none.
                  maxItems: 10000
                  items: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
            status:
              type: object
              description: Its figures include those of the queues below it.
              properties:
                observedGeneration: {type: integer, format: int64}
                used:
                  type: object
                  description: The requests of its placed and nominated pods.
                  additionalProperties: {type: string}
                share:
                  type: number
                  description: The largest fraction of the cluster that it uses of any one resource.
                pending: {type: integer, description: Its pods that have no node.}
                conditions:
                  {{- include "berth.conditionsSchema" . | nindent 18 }}
{{- end }}
