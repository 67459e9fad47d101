{{- if and (include "berth.federates" .) (include "berth.mayDefine" (list . "memberclusters.berth.dev")) }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: memberclusters.berth.dev
  annotations:
    # Deleting it would delete every MemberCluster.
    helm.sh/resource-policy: keep
spec:
  group: berth.dev
  scope: Cluster
  names: {kind: MemberCluster, listKind: MemberClusterList, plural: memberclusters, singular: membercluster}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Nodes, type: integer, jsonPath: .status.nodes}
        - {name: Free CPU, type: string, jsonPath: .status.free.cpu}
        - {name: Free memory, type: string, jsonPath: .status.free.memory}
        - {name: Copies, type: integer, jsonPath: .status.copies}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Weight, type: integer, priority: 1, jsonPath: .spec.weight}
        - {name: Unschedulable, type: boolean, priority: 1, jsonPath: .spec.unschedulable}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          type: object
          description: A cluster to which `berth federate` may send Jobs. A Job's cluster selector matches its labels.
          required: [spec]
          properties:
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 63}
            spec:
              type: object
              required: [secretName]
              properties:
                secretName:
                  type: string
                  description: A Secret in Berth's own namespace, with the key kubeconfig.
                  maxLength: 253
                  pattern: "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"
                weight:
                  type: integer
                  description: A member with more is chosen sooner.
                  default: 1
                  minimum: 1
                  maximum: 1000000
                namespaces:
                  type: array
                  description: Those whose Jobs it takes. If unset, any; if empty, none.
                  maxItems: 10000
                  items: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
                unschedulable:
                  type: boolean
                  description: It gets no new Jobs, and keeps those that it has.
            status:
              type: object
              description: It has figures only while the member is followed.
              properties:
                observedGeneration: {type: integer, format: int64}
                nodes: {type: integer}
                capacity:
                  type: object
                  description: What its nodes offer to pods.
                  additionalProperties: {type: string}
                free:
                  type: object
                  description: What is not requested on its uncordoned nodes, nor kept for Jobs on their way.
                  additionalProperties: {type: string}
                copies: {type: integer, description: 'The copies of federated Jobs that it has, finished or not.'}
                conditions:
                  {{- include "berth.conditionsSchema" . | nindent 18 }}
{{- end }}
