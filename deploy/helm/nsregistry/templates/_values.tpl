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
developers:
  subjects: {{ dig "developers" "subjects" list $given | toJson }}
ensureNamespace:
  prefix: {{ dig "ensureNamespace" "prefix" "" $given | quote }}
  labels: {{ dig "ensureNamespace" "labels" dict $given | toJson }}
{{- end }}
