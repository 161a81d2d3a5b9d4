{{- /* What the registry copies or derives from. It may read these by name, each in one namespace. */}}
{{- $install := include "nsregistry.fullname" . }}
{{- $account := list .Release.Namespace $install }}
{{- $read := list "get" "list" "watch" }}

{{- $rules := list }}
{{- range .Values.profiles }}
  {{- range .copies }}
    {{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list (include "nsregistry.plural" .kind)) "resourceNames" (list .name) "verbs" $read) | uniq }}
  {{- end }}
{{- end }}
{{- with $rules }}
  {{- include "nsregistry.grant" (dict "root" $ "account" $account "name" (print $install "-sources") "namespace" $.Release.Namespace "rules" .) }}
{{- end }}

{{- if include "nsregistry.tenantSecret" . }}
  {{- $master := (include "nsregistry.values" . | fromYaml).fission.internalAuth.secretName }}
  {{- $rule := dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" (list $master) "verbs" $read }}
  {{- include "nsregistry.grant" (dict "root" $ "account" $account "name" (print $install "-internal-auth") "namespace" .Values.fissionNamespace "rules" (list $rule)) }}
{{- end }}
