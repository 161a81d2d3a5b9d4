{{/*
The values that chart 0.1.0 did not have, as YAML. Read them only from here:
`helm upgrade --reuse-values` ignores values.yaml, so their defaults are repeated.
*/}}
{{- define "nsregistry.values" -}}
{{- $given := .Values | toYaml | fromYaml -}}
fission:
  version: {{ regexReplaceAll `^v?(\d+\.\d+)(\.\d+)?$` (dig "fission" "version" "1.22" $given | toString) "${1}" | quote }}
  internalAuth:
    enabled: {{ dig "fission" "internalAuth" "enabled" true $given }}
    secretName: {{ dig "fission" "internalAuth" "secretName" "fission-internal-auth" $given | quote }}
    copyMaster: {{ dig "fission" "internalAuth" "copyMaster" false $given }}
injection:
  enabled: {{ dig "injection" "enabled" false $given }}
  mode: {{ dig "injection" "mode" "sidecar" $given }}
  resources: {{ dig "injection" "resources" (dict "requests" (dict "cpu" "20m" "memory" "96Mi")) $given | toJson }}
tenantGuard:
  mode: {{ dig "tenantGuard" "mode" "warn" $given | default "off" | quote }}
  routes:
    pathPrefix: {{ dig "tenantGuard" "routes" "pathPrefix" "" $given | quote }}
    host: {{ dig "tenantGuard" "routes" "host" "" $given | quote }}
ensureNamespace:
  prefix: {{ dig "ensureNamespace" "prefix" "" $given | quote }}
  labels: {{ dig "ensureNamespace" "labels" dict $given | toJson }}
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
