{{- /* The roles that the registry binds in each tenant's namespace. */}}
{{- $builtIn := include "nsregistry.tenantRules" . | fromYaml }}
{{- $injection := (include "nsregistry.values" . | fromYaml).injection }}
{{- $known := (include "nsregistry.fission" . | fromYaml).components }}
{{- $roles := dict "fetcher" $builtIn.fetcher "builder" $builtIn.builder }}
{{- range $name, $component := include "nsregistry.components" . | fromYaml }}
  {{- $rules := get $builtIn $name | default list }}
  {{- /* Before it deletes workloads, the sweep checks that the namespace is not a new one of the same name. */}}
  {{- if and $injection.enabled (dig $name "sweeps" false $known) }}
    {{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "namespaces") "verbs" (list "get")) }}
  {{- end }}
  {{- $_ := set $roles $name (concat $rules ($component.extraRules | default list)) }}
{{- end }}
{{- range $name, $rules := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "nsregistry.fullname" $ }}-{{ $name }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
rules:
  {{- toYaml ($rules | default list) | nindent 2 }}
{{- end }}
