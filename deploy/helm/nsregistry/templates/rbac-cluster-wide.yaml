{{- $install := include "nsregistry.fullname" . }}
{{- /* The only cluster-wide rights that Fission's components get. */}}
{{- if .Values.storagesvc.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $install }}-storagesvc
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
rules:
  - apiGroups: [fission.io]
    resources: [packages]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $install }}-storagesvc
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $install }}-storagesvc}
subjects:
  - kind: ServiceAccount
    name: {{ .Values.storagesvc.serviceAccount | quote }}
    namespace: {{ .Values.fissionNamespace | quote }}
{{- end }}

{{- $fission := include "nsregistry.fission" . | fromYaml }}
{{- with include "nsregistry.itemsOf" (list (include "nsregistry.fissionVersion" .) $fission.webhookRules) | fromJsonArray }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $install }}-fission-webhook
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
rules:
  {{- toYaml . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $install }}-fission-webhook
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $install }}-fission-webhook}
subjects:
  - kind: ServiceAccount
    name: {{ $fission.webhookAccount }}
    namespace: {{ $.Values.fissionNamespace | quote }}
{{- end }}

{{- $builtIn := include "nsregistry.tenantRules" . | fromYaml }}
{{- /* An allow-list, and blind to extraRules, so that no value can widen it to Secrets. */}}
{{- $workloads := list "deployments" "horizontalpodautoscalers" "jobs" "pods" "replicasets" "replicationcontrollers" "services" }}
{{- range $name, $component := include "nsregistry.components" . | fromYaml }}
{{- with get $builtIn $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $install }}-{{ $name }}-watch
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
rules:
  {{- range $rule := . }}
  {{- $resources := list }}
  {{- range .resources }}
    {{- $always := or (has "fission.io" $rule.apiGroups) (eq . "endpointslices") }}
    {{- $workload := or (has . $workloads) (and (eq . "events") (eq $name "executor")) }}
    {{- if and (has "watch" $rule.verbs) (or $always (and $workload $.Values.clusterWideWatch.enabled)) }}
      {{- $resources = append $resources . }}
    {{- end }}
  {{- end }}
  {{- with $resources }}
  - apiGroups: {{ toJson $rule.apiGroups }}
    resources: {{ toJson . }}
    verbs: [list, watch]
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $install }}-{{ $name }}-watch
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $install }}-{{ $name }}-watch}
subjects:
  - kind: ServiceAccount
    name: {{ $component.serviceAccount | quote }}
    namespace: {{ $.Values.fissionNamespace | quote }}
{{- end }}
{{- end }}
