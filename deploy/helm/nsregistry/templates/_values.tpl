{{/*
The values that an older release may lack, as YAML. Read them only from here:
`helm upgrade --reuse-values` ignores values.yaml, so their defaults are repeated.
*/}}
{{- define "nsregistry.values" -}}
{{- $given := .Values | toYaml | fromYaml -}}
fission:
  version: {{ include "nsregistry.fissionVersion" . | quote }}
  internalAuth:
    enabled: {{ dig "fission" "internalAuth" "enabled" true $given }}
    secretName: {{ dig "fission" "internalAuth" "secretName" "fission-internal-auth" $given | quote }}
    copyMaster: {{ dig "fission" "internalAuth" "copyMaster" false $given }}
injection:
  enabled: {{ dig "injection" "enabled" false $given }}
  mode: {{ dig "injection" "mode" "sidecar" $given }}
  resources: {{ dig "injection" "resources" (dict "requests" (dict "cpu" "20m" "memory" "112Mi")) $given | toJson }}
tenantGuard:
  mode: {{ dig "tenantGuard" "mode" "warn" $given | default "off" | quote }}
  routes:
    pathPrefix: {{ dig "tenantGuard" "routes" "pathPrefix" "" $given | quote }}
    host: {{ dig "tenantGuard" "routes" "host" "" $given | quote }}
flowSchema:
  enabled: {{ dig "flowSchema" "enabled" true $given }}
leaderElection: {{ dig "leaderElection" dict $given | toJson }}
ensureNamespace:
  prefix: {{ dig "ensureNamespace" "prefix" "" $given | quote }}
  labels: {{ dig "ensureNamespace" "labels" dict $given | toJson }}
{{- end }}

{{/* fission.version as MAJOR.MINOR. */}}
{{- define "nsregistry.fissionVersion" -}}
{{- $given := dig "version" "1.22" (.Values.fission | default dict) | toString }}
{{- $version := regexReplaceAll `^v?(\d+\.\d+)(\.\d+)?$` $given "${1}" }}
{{- $known := list "1.22" "1.23" "1.24" "1.25" "1.26" "1.27" }}
{{- if not (has $version $known) }}
  {{- fail (printf "fission.version: the rights that Fission %q needs are not known: use one of %s" $given (join ", " $known)) }}
{{- end }}
{{- $version }}
{{- end }}

{{/* What each tenant gets for Fission's internalAuth: "keys", "master" or nothing. */}}
{{- define "nsregistry.tenantSecret" -}}
{{- with (include "nsregistry.values" . | fromYaml).fission }}
  {{- if not .internalAuth.enabled }}
  {{- else if eq .version "1.27" }}keys
  {{- else if and .internalAuth.copyMaster (ne .version "1.22") }}master
  {{- end }}
{{- end }}
{{- end }}
