{{- $name := include "berth.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "berth.metadata" (list . "") | nindent 2 }}
{{- $runsUpstream := .Values.rollback }}
{{- range include "berth.liveSpecs" . | fromJsonArray }}
{{- $runsUpstream = or $runsUpstream (eq (first .containers).name "kube-scheduler") }}
{{- end }}
{{- if $runsUpstream }}
{{- include "berth.clusterRoleBinding" (list . "-kube-scheduler" "system:kube-scheduler") }}
{{- include "berth.clusterRoleBinding" (list . "-volume-scheduler" "system:volume-scheduler") }}
{{- end }}
{{- if not .Values.rollback }}
{{- $active := include "berth.activePlugins" . | fromJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "berth.clusterMetadata" (list . "") | nindent 2 }}
rules:
  {{- include "berth.pluginRules" (list $active "watches" "list, watch" (dict "" (list "nodes" "pods"))) }}
  - {apiGroups: [""], resources: [pods/binding], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  {{- if eq .Values.mode "scheduler" }}
  {{- include "berth.pluginRules" (list $active "patches" "patch" dict) }}
  {{- if $active.DynamicResources }}
  # For claims whose parameters the API server cannot keep through a patch.
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, update]}
  {{- end }}
  {{- if $active.Gangs }}
  - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups/status], verbs: [patch]}
  # Volcano's older definitions have no status subresource.
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups, podgroups/status], verbs: [patch]}
  {{- end }}
  {{- if include "berth.queuesHave" (list . "status") }}
  - {apiGroups: [berth.dev], resources: [queues/status], verbs: [patch]}
  {{- end }}
  {{- if include "berth.resizes" . }}
  - {apiGroups: [berth.dev], resources: [resizepolicies], verbs: [list, watch]}
  - {apiGroups: [berth.dev], resources: [resizepolicies/status], verbs: [patch]}
  {{- if not (include "berth.prometheus" .) }}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
  {{- end }}
  - {apiGroups: [""], resources: [limitranges], verbs: [list]}
  {{- if dig "apply" false (.Values.resizing | default dict) }}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
  - {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list]}
  - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
  {{- end }}
  {{- end }}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  {{- if or $active.DefaultPreemption $active.Gangs }}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  {{- end }}
  {{- end }}
  {{- $readsUsage := false }}
  {{- range $active }}{{ $readsUsage = or $readsUsage .readsUsage }}{{ end }}
  {{- if and $readsUsage (not (include "berth.prometheus" .)) }}
  - {apiGroups: [metrics.k8s.io], resources: [nodes, pods], verbs: [list]}
  {{- end }}
  {{- if .Values.metrics.enabled }}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  {{- end }}
{{- include "berth.clusterRoleBinding" (list . "" $name) }}
{{- end }}
{{- $elects := include "berth.elects" . }}
{{- /* With no election, Berth publishes its configuration in a Lease of another name. */}}
{{- if or $elects (and (eq .Values.mode "scheduler") (not .Values.rollback)) }}
{{- $election := include "berth.election" . | fromJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: {{ quote $election.resourceNamespace }}
  {{- include "berth.clusterMetadata" (list . "-lease") | nindent 2 }}
rules:
  # RBAC cannot limit create to a name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ print $election.resourceName (empty $elects | ternary "-config" "") | quote }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: {{ quote $election.resourceNamespace }}
  {{- include "berth.clusterMetadata" (list . "-lease") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ print $name "-lease" | quote }}}
subjects:
  - {{ include "berth.subject" . }}
{{- end }}
