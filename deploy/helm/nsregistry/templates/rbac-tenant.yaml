{{- /* The roles that the registry binds in each tenant's namespace. */}}
{{- $builtIn := .Files.Get "files/tenant-rules.yaml" | fromYaml }}
{{- $roles := dict "fetcher" $builtIn.fetcher "builder" $builtIn.builder }}
{{- range $name, $component := include "nsregistry.components" . | fromYaml }}
  {{- $_ := set $roles $name (concat (get $builtIn $name | default list) ($component.extraRules | default list)) }}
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
