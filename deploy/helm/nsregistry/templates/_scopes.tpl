{{/* A scope is a kind that the registry makes, or one name of a kind. The registry's rights follow from them. */}}

{{/* The scopes of a parsed config file, as a JSON list in the form that the ConfigMap NAME-kinds has, such as "v1 Secret pull". */}}
{{- define "nsregistry.scopesOf" -}}
{{- $scopes := list }}
{{- with get (dict "keys" "fission-internal-auth-keys" "master" "fission-internal-auth") (dig "internalAuth" "tenantSecret" "" .) }}
  {{- $scopes = append $scopes (print "v1 Secret " .) }}
{{- end }}
{{- range .profiles }}
  {{- range .copies }}
    {{- $scopes = append $scopes (printf "v1 %s %s" .kind (.as | default .name)) }}
  {{- end }}
  {{- range .objects }}
    {{- $scopes = append $scopes (print .apiVersion " " .kind) }}
  {{- end }}
  {{- if .namespaceLabels }}{{ $scopes = append $scopes "v1 NamespaceLabel" }}{{ end }}
  {{- if .namespaceAnnotations }}{{ $scopes = append $scopes "v1 NamespaceAnnotation" }}{{ end }}
{{- end }}
{{- toJson (uniq $scopes) }}
{{- end }}

{{/*
The scopes that have left the config and that the registry has yet to prune, as a JSON list. Only the chart's own
ConfigMap can add to it: the registry writes NAME-kinds, and so must not be able to gain a right through that.
*/}}
{{- define "nsregistry.retiredScopes" -}}
{{- /* The context saves asking again. */}}
{{- if not (hasKey . "retiredScopes") }}
  {{- $install := include "nsregistry.fullname" . }}
  {{- $installed := lookup "v1" "ConfigMap" .Release.Namespace $install }}
  {{- $granted := concat
    (dig "data" "config.yaml" "" $installed | fromYaml | include "nsregistry.scopesOf" | fromJsonArray)
    (dig "metadata" "annotations" "nsregistry.fission.io/retired-scopes" "[]" $installed | fromJsonArray) }}
  {{- $current := include "nsregistry.config" . | fromYaml | include "nsregistry.scopesOf" | fromJsonArray }}
  {{- $retired := list }}
  {{- range lookup "v1" "ConfigMap" .Release.Namespace (print $install "-kinds") | dig "data" dict }}
    {{- if and (has . $granted) (not (has . $current)) }}
      {{- $retired = append $retired . }}
    {{- end }}
  {{- end }}
  {{- $_ := set . "retiredScopes" $retired }}
{{- end }}
{{- toJson .retiredScopes }}
{{- end }}

{{/* The config's scopes and the retired ones, as a JSON list of {group, kind, resource, name, retired}. */}}
{{- define "nsregistry.scopes" -}}
{{- $retired := include "nsregistry.retiredScopes" . | fromJsonArray }}
{{- $scopes := list }}
{{- range concat (include "nsregistry.config" . | fromYaml | include "nsregistry.scopesOf" | fromJsonArray) $retired }}
  {{- $words := split " " . }}
  {{- $onNamespace := has . (list "v1 NamespaceLabel" "v1 NamespaceAnnotation") }}
  {{- $scopes = append $scopes (dict
    "group" (regexFind `^.*/` $words._0 | trimSuffix "/") "kind" $words._1 "name" ($words._2 | default "") "retired" (has . $retired)
    "resource" (ternary "namespaces" (include "nsregistry.plural" $words._1) $onNamespace)) }}
{{- end }}
{{- toJson $scopes }}
{{- end }}

{{/* The registry's cluster-wide rules for the features that are on, as a JSON list. */}}
{{- define "nsregistry.featureRules" -}}
{{- $rules := list }}
{{- range include "nsregistry.scopes" . | fromJsonArray }}
  {{- $rule := dict "apiGroups" (list .group) "resources" (list .resource) }}
  {{- if eq .resource "namespaces" }}
    {{- $rules = append $rules (merge (dict "verbs" (list "patch")) $rule) }}
  {{- else }}
    {{- /* RBAC cannot limit create to a name. The admission policy does. */}}
    {{- if not .retired }}
      {{- $rules = append $rules (merge (dict "verbs" (list "create")) $rule) }}
    {{- end }}
    {{- with .name }}
      {{- $_ := set $rule "resourceNames" (list .) }}
    {{- end }}
    {{- $rules = append $rules (merge (dict "verbs" (list "get" "list" "watch" "patch" "delete")) $rule) }}
  {{- end }}
{{- end }}
{{- if eq (include "nsregistry.tenantSecret" .) "keys" }}
  {{- /* To see which tenants have a copy of the master, and to prune those made under copyMaster. */}}
  {{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" (list "fission-internal-auth") "verbs" (list "get" "list" "watch" "delete")) }}
{{- end }}
{{- range include "nsregistry.templates" . | fromJsonArray }}
  {{- if eq (print .resource "." .group) "rolebindings.rbac.authorization.k8s.io" }}
    {{- $roles := include "nsregistry.plural" .object.roleRef.kind }}
    {{- $rules = append $rules (dict "apiGroups" (list .group) "resources" (list $roles) "resourceNames" (list .object.roleRef.name) "verbs" (list "bind")) }}
  {{- end }}
{{- end }}
{{- if (include "nsregistry.values" . | fromYaml).ensureNamespace.prefix }}
  {{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "namespaces") "verbs" (list "create")) }}
{{- end }}
{{- toJson (uniq $rules) }}
{{- end }}
