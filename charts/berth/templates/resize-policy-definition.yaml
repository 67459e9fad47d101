{{- define "berth.resizeBounds" -}}
type: object
properties:
  {{- range list "cpu" "memory" }}
  {{ . }}:
    x-kubernetes-int-or-string: true
    anyOf: [{type: integer}, {type: string}]
    minimum: 1
    maxLength: 32
    {{- /* Above zero. Memory has no m: 512m is half a byte, and never what was meant. */}}
    pattern: "^(0*[1-9][0-9]*([.][0-9]+)?|0*[.]0*[1-9][0-9]*)({{ eq . "cpu" | ternary "m" "[KMGT]i|[kMGT]" }})?$"
  {{- end }}
{{- end }}
{{- define "berth.resizeDuration" -}}
type: string
maxLength: 32
x-kubernetes-validations:
  - rule: >-
      self.matches('^([0-9]{1,2}d)?([0-9]{1,6}[hms]){0,3}$') && self.matches('[1-9]') &&
      (self.contains('d') ? int(self.split('d')[0]) * 86400 : 0) +
      duration('0s' + self.substring(self.indexOf('d') + 1)).getSeconds() <= 14 * 86400
    message: must be a duration from 1s to 14d, such as 90s, 10m or 7d
{{- end }}
{{- if and (include "berth.resizes" .) (include "berth.mayDefine" (list . "resizepolicies.berth.dev")) }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resizepolicies.berth.dev
  annotations:
    # Deleting it would delete every ResizePolicy.
    helm.sh/resource-policy: keep
spec:
  group: berth.dev
  scope: Namespaced
  names: {kind: ResizePolicy, listKind: ResizePolicyList, plural: resizepolicies, singular: resizepolicy}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Mode, type: string, jsonPath: .spec.mode}
        - {name: Pods, type: integer, jsonPath: .status.pods}
        - {name: Resized, type: integer, jsonPath: .status.resized}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Usage, type: string, jsonPath: '.status.conditions[?(@.type=="UsageAvailable")].reason'}
        - {name: Applying, type: string, jsonPath: '.status.conditions[?(@.type=="Applying")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: Recommends requests and limits for pods from their use, and can apply them in place.
          required: [spec]
          properties:
            spec:
              type: object
              required: [selector]
              x-kubernetes-validations:
                - rule: "self.mode != 'Apply' || (has(self.max) && has(self.max.cpu) && has(self.max.memory))"
                  message: Apply needs max.cpu and max.memory, or a leak would be fed without end
              properties:
                selector:
                  type: object
                  description: Its pods, in its own namespace. If empty, all of them.
                  x-kubernetes-map-type: atomic
                  properties:
                    matchLabels:
                      type: object
                      maxProperties: 32
                      additionalProperties: {type: string, maxLength: 63}
                    matchExpressions:
                      type: array
                      maxItems: 32
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string, maxLength: 317}
                          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                          values: {type: array, maxItems: 200, items: {type: string, maxLength: 63}}
                mode:
                  type: string
                  description: Recommend changes no pod. Restore brings back the values from before Apply.
                  enum: [Recommend, Apply, Restore]
                  default: Recommend
                min:
                  description: The least that a container's request or limit is lowered to.
                  {{- include "berth.resizeBounds" . | nindent 18 }}
                max:
                  description: The most that a container's request or limit is raised to.
                  {{- include "berth.resizeBounds" . | nindent 18 }}
                maxStepPercent:
                  type: integer
                  description: The most that one step changes a value by.
                  default: 25
                  minimum: 1
                  maximum: 100
                stepInterval:
                  description: The least time between two steps of one pod.
                  default: 10m
                  {{- include "berth.resizeDuration" . | nindent 18 }}
                percentile:
                  type: number
                  description: The percentile of use that a request covers.
                  default: 90
                  minimum: 50
                  maximum: 100
                headroomPercent:
                  type: integer
                  description: How far a limit is above the peak.
                  default: 20
                  minimum: 0
                  maximum: 1000
                minHistory:
                  description: With less history than this, nothing is recommended.
                  default: 24h
                  {{- include "berth.resizeDuration" . | nindent 18 }}
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                pods: {type: integer, description: The pods that it selects.}
                resized: {type: integer, description: Those whose original values are on record.}
                recommendations:
                  type: array
                  description: The first 100, before min, max and steps.
                  items:
                    type: object
                    properties:
                      workload: {type: string}
                      container: {type: string}
                      requests: {type: object, additionalProperties: {type: string}}
                      limits: {type: object, additionalProperties: {type: string}}
                      confidence: {type: string}
                skipped:
                  type: array
                  description: The pods that are left as they are, by reason. The message is of the example.
                  items:
                    type: object
                    properties:
                      reason: {type: string}
                      pods: {type: integer}
                      example: {type: string}
                      message: {type: string}
                conditions:
                  {{- include "berth.conditionsSchema" . | nindent 18 }}
{{- end }}
