{{- if .Values.podGroupDefinition }}
{{- if include "berth.mayDefine" (list . "podgroups.scheduling.x-k8s.io") }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.x-k8s.io
  annotations:
    # Deleting it would delete every PodGroup.
    helm.sh/resource-policy: keep
spec:
  group: scheduling.x-k8s.io
  scope: Namespaced
  names: {kind: PodGroup, listKind: PodGroupList, plural: podgroups, singular: podgroup, shortNames: [pg, pgs]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: MinMember, type: integer, jsonPath: .spec.minMember}
        - {name: Running, type: integer, jsonPath: .status.running}
        - {name: Succeeded, type: integer, jsonPath: .status.succeeded}
        - {name: Failed, type: integer, jsonPath: .status.failed}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: Pods that start together. They have its name in their label scheduling.x-k8s.io/pod-group.
          properties:
            spec:
              type: object
              properties:
                minMember: {type: integer, format: int32, description: No pod starts until this many can.}
                minResources:
                  type: object
                  description: What the whole job needs, with its pods that do not exist yet.
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf: [{type: integer}, {type: string}]
                scheduleTimeoutSeconds: {type: integer, format: int32, description: How long it may stay partly bound.}
            status:
              type: object
              properties:
                phase: {type: string}
                running: {type: integer, format: int32}
                succeeded: {type: integer, format: int32}
                failed: {type: integer, format: int32}
                occupiedBy: {type: string, description: The controller of its pods.}
                scheduleStartTime: {type: string, format: date-time}
{{- end }}
{{- end }}
