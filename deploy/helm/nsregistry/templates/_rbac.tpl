{{/* The rules of files/tenant-rules.yaml that hold for fission.version, by role, as YAML. */}}
{{- define "nsregistry.tenantRules" -}}
{{- $version := include "nsregistry.fissionVersion" . }}
{{- $roles := dict }}
{{- range $name, $all := .Files.Get "files/tenant-rules.yaml" | fromYaml }}
  {{- $_ := set $roles $name (include "nsregistry.itemsOf" (list $version $all) | fromJsonArray) }}
{{- end }}
{{- toYaml $roles }}
{{- end }}

{{/*
A Role and its binding to one ServiceAccount.
Takes (dict "root" . "name" NAME "namespace" NAMESPACE "account" (list NAMESPACE NAME) "rules" RULES).
*/}}
{{- define "nsregistry.grant" }}
{{- range $kind := list "Role" "RoleBinding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $.name }}
  namespace: {{ $.namespace | quote }}
  labels:
    {{- include "nsregistry.labels" $.root | nindent 4 }}
{{- if eq $kind "Role" }}
rules:
  {{- range $.rules }}
  - {{ toJson . }}
  {{- end }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $.name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ first $.account | quote }}, name: {{ last $.account | quote }}}
{{- end }}
{{- end }}
{{- end }}

{{/* The rules to hold the Lease of a given name. RBAC cannot limit create to a name. */}}
{{- define "nsregistry.leaseRules" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, update], resourceNames: [{{ quote . }}]}
{{- end }}

{{- define "nsregistry.eventRules" -}}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}
