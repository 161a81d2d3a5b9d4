{{- $install := include "nsregistry.fullname" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $install }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $install }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces/status]
    verbs: [patch]
  # Profile objects are granted with no profile configured too: those of a
  # profile that was taken out must still be found and deleted.
  - apiGroups: [""]
    resources: [serviceaccounts, resourcequotas, limitranges]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [get, list, watch, create, patch, delete]
  # With bind, the registry hands out these roles without holding their rights.
  # With get, `nsregistry doctor` can tell under this account that one is missing.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [bind, get]
    resourceNames:
      - {{ $install }}-fetcher
      - {{ $install }}-builder
      {{- range $name, $_ := include "nsregistry.components" . | fromYaml }}
      - {{ $install }}-{{ $name }}
      {{- end }}
  {{- range include "nsregistry.featureRules" . | fromJsonArray }}
  - {{ toJson . }}
  {{- end }}
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $install }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $install }}}
subjects:
  - {kind: ServiceAccount, name: {{ $install }}, namespace: {{ .Release.Namespace | quote }}}

{{- $account := list .Release.Namespace $install }}
{{- $rules := include "nsregistry.leaseRules" $install | fromYamlArray }}
{{- include "nsregistry.grant" (dict "root" . "account" $account "name" (print $install "-leader-election") "namespace" .Release.Namespace "rules" $rules) }}

{{- /* Kubernetes keeps the Events of a cluster-scoped object, such as a Namespace, in "default". */}}
{{- $rules = include "nsregistry.eventRules" . | fromYamlArray }}
{{- include "nsregistry.grant" (dict "root" . "account" $account "name" (print $install "-events") "namespace" "default" "rules" $rules) }}

{{- /* The ConfigMap that records the kinds in use. It is always read, to report a kind that left the values. */}}
{{- $kinds := print $install "-kinds" }}
{{- $rules = list (dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (list $kinds) "verbs" (list "get")) }}
{{- if include "nsregistry.scopes" . | fromJsonArray }}
  {{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (list $kinds) "verbs" (list "patch")) }}
  {{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "configmaps") "verbs" (list "create")) }}
{{- end }}
{{- include "nsregistry.grant" (dict "root" . "account" $account "name" $kinds "namespace" .Release.Namespace "rules" $rules) }}

{{- /* To warn of a storagesvc that would delete the tenants' archives. */}}
{{- $rules = append (include "nsregistry.eventRules" . | fromYamlArray) (dict "apiGroups" (list "") "resources" (list "pods") "verbs" (list "list" "watch")) }}
{{- include "nsregistry.grant" (dict "root" . "account" $account "name" (print $install "-storagesvc-pods") "namespace" .Values.fissionNamespace "rules" $rules) }}
