{{- /* For callers of AdminService. The resource exists only as a name to authorize against. */}}
{{- $operator := "get, list, watch, update" }}
{{- if (include "nsregistry.values" . | fromYaml).ensureNamespace.prefix }}
  {{- $operator = print $operator ", create" }}
{{- end }}
{{- range $role, $verbs := dict "viewer" "get, list, watch" "operator" $operator }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "nsregistry.fullname" $ }}-{{ $role }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
rules:
  - apiGroups: [nsregistry.fission.io]
    resources: [namespaces]
    verbs: [{{ $verbs }}]
{{- end }}
