{{/*
The install's name, which starts the name of every object. Fission's chart also names its roles and
bindings after the release, so a subchart in the release "fission" cannot use that name alone.
*/}}
{{- define "nsregistry.fullname" -}}
{{- $suffix := .Values.nameOverride | default "" }}
{{- if and (not $suffix) (not .Chart.IsRoot) (eq .Release.Name "fission") }}
  {{- $suffix = "nsregistry" }}
{{- end }}
{{- if .Values.fullnameOverride }}
  {{- .Values.fullnameOverride }}
{{- else if contains $suffix .Release.Name }}
  {{- .Release.Name }}
{{- else }}
  {{- .Release.Name }}-{{ $suffix }}
{{- end }}
{{- end }}

{{/* A Deployment's selector is immutable, so these must never change for an install. */}}
{{- define "nsregistry.selectorLabels" -}}
app.kubernetes.io/name: nsregistry
app.kubernetes.io/instance: {{ include "nsregistry.fullname" . | quote }}
{{- end }}

{{- define "nsregistry.labels" -}}
{{ include "nsregistry.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "nsregistry.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/* The name that clients dial, and that the certificate must carry. */}}
{{- define "nsregistry.host" -}}
{{ include "nsregistry.fullname" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{/* The enabled components by name, as YAML. One of the user's own is enabled unless it says otherwise. */}}
{{- define "nsregistry.components" -}}
{{- $enabled := dict }}
{{- range $name, $component := .Values.components }}
  {{- if and $component (dig "enabled" true $component) }}
    {{- $_ := set $enabled $name (deepCopy $component) }}
  {{- end }}
{{- end }}
{{- /* From 1.26 the router watches the EndpointSlices of function pods. */}}
{{- if and $enabled.router (semverCompare ">=1.26" (include "nsregistry.fissionVersion" .)) }}
  {{- $_ := set $enabled.router "podNamespace" (dig "podNamespace" "function" $enabled.router) }}
{{- end }}
{{- toYaml $enabled }}
{{- end }}

{{/* The rules of files/tenant-rules.yaml that hold for fission.version, by role, as YAML. */}}
{{- define "nsregistry.tenantRules" -}}
{{- $version := include "nsregistry.fissionVersion" . }}
{{- $roles := dict }}
{{- range $name, $all := .Files.Get "files/tenant-rules.yaml" | fromYaml }}
  {{- $rules := list }}
  {{- range $all }}
    {{- if semverCompare (print ">=" (.since | default "1.22")) $version }}
      {{- $rules = append $rules (omit . "since") }}
    {{- end }}
  {{- end }}
  {{- $_ := set $roles $name $rules }}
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
