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
  enabled: {{ dig "injection" "enabled" true $given }}
  mode: {{ dig "injection" "mode" "" $given | default (ternary "embedded" "sidecar" (empty (include "nsregistry.fissionHas" (list . "sidecar")))) }}
  resources: {{ dig "injection" "resources" (dict "requests" (dict "cpu" "20m" "memory" "112Mi")) $given | toJson }}
tenantGuard:
  mode: {{ dig "tenantGuard" "mode" "enforce" $given | default "off" | quote }}
  exempt: {{ dig "tenantGuard" "exempt" "" $given | trim | quote }}
  topicPrefix: {{ dig "tenantGuard" "topicPrefix" "${namespace}." $given | quote }}
  ingress:
    enabled: {{ dig "tenantGuard" "ingress" "enabled" false $given }}
    {{- range list "hosts" "annotations" "tlsSecrets" "parentRefs" }}
    {{ . }}: {{ dig "tenantGuard" "ingress" . list $given | toJson }}
    {{- end }}
  routes:
    pathPrefix: {{ dig "tenantGuard" "routes" "pathPrefix" "" $given | quote }}
    host: {{ dig "tenantGuard" "routes" "host" "" $given | quote }}
tenantIsolation:
  functions: {{ dig "tenantIsolation" "functions" true $given }}
flowSchema:
  enabled: {{ dig "flowSchema" "enabled" true $given }}
leaderElection: {{ dig "leaderElection" dict $given | toJson }}
developers:
  subjects: {{ dig "developers" "subjects" list $given | toJson }}
ensureNamespace:
  prefix: {{ dig "ensureNamespace" "prefix" "" $given | quote }}
  labels: {{ dig "ensureNamespace" "labels" dict $given | toJson }}
{{- end }}
