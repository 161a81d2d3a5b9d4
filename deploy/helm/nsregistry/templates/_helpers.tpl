{{/*
The install's name, which starts the name of every object. Fission's chart also names its roles and
bindings after the release, so a subchart in the release "fission" cannot use that name alone.
*/}}
{{- define "nsregistry.fullname" -}}
{{- $suffix := .Values.nameOverride | default "" }}
{{- if and (not $suffix) (not .Chart.IsRoot) (eq .Release.Name "fission") }}
  {{- /* One that is already installed under that name keeps it. The context saves asking again. */}}
  {{- if not (hasKey . "installed") }}
    {{- $_ := set . "installed" (lookup "apps/v1" "Deployment" .Release.Namespace .Release.Name) }}
  {{- end }}
  {{- if ne (dig "metadata" "labels" "app.kubernetes.io/name" "" .installed) "nsregistry" }}
    {{- $suffix = "nsregistry" }}
  {{- end }}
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
{{- $version := include "nsregistry.fissionVersion" . }}
{{- range $name, $known := (include "nsregistry.fission" . | fromYaml).components }}
  {{- $component := get $enabled $name }}
  {{- if and $component $known.podNamespaceSince (include "nsregistry.isFrom" (list $version $known.podNamespaceSince)) }}
    {{- $_ := set $component "podNamespace" (dig "podNamespace" $known.podNamespace $component) }}
  {{- end }}
{{- end }}
{{- toYaml $enabled }}
{{- end }}

{{/* The annotation for an object that has ${...} in it, which Flux's postBuild substitution would blank. */}}
{{- define "nsregistry.noSubstitution" -}}
kustomize.toolkit.fluxcd.io/substitute: disabled
{{- end }}
