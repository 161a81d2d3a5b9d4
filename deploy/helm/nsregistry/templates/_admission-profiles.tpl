{{/* The CEL that recognises the profiles' objects and copies. It reads namespaceObject, so it cannot be a matchCondition. */}}

{{/* CEL: the request's namespace is a labelled tenant that gets this profile. Takes (dict "root" . "profile" INDEX). */}}
{{- define "nsregistry.profileCEL" -}}
{{- $values := .root.Values }}
{{- $labels := "namespaceObject.metadata.labels" }}
{{- $terms := list (include "nsregistry.selectorCEL" (dict "selector" $values.selector "labels" $labels)) }}
{{- range $i, $profile := slice $values.profiles 0 (add1 .profile | int) }}
  {{- $matches := include "nsregistry.selectorCEL" (dict "selector" ($profile.selector | default "") "labels" $labels) }}
  {{- /* The first profile that matches applies. */}}
  {{- $terms = append $terms (print (ternary "" "!" (eq $i (int $.profile))) $matches) }}
{{- end }}
{{- join " && " $terms }}
{{- end }}

{{/* CEL: a field equals a string of a template, as rendered for the request's namespace. Takes (list CEL STRING). */}}
{{- define "nsregistry.equalsCEL" -}}
{{- $terms := list }}
{{- $parts := list }}
{{- range regexFindAll `\$\$\{|\$\{[^}]*\}|[^$]+|\$` (last . | toString) -1 }}
  {{- if eq . "${namespace}" }}
    {{- $parts = append $parts "request.namespace" }}
  {{- else if hasPrefix "${labels." . }}
    {{- $key := trimPrefix "${labels." . | trimSuffix "}" | toJson }}
    {{- $terms = append $terms (printf "%s in namespaceObject.metadata.labels" $key) }}
    {{- $parts = append $parts (printf "namespaceObject.metadata.labels[%s]" $key) }}
  {{- else }}
    {{- $parts = append $parts (ternary "${" . (eq . "$${") | toJson) }}
  {{- end }}
{{- end }}
{{- append $terms (printf "%s == %s" (first .) (join " + " $parts | default `""`)) | join " && " }}
{{- end }}

{{/* CEL: the RoleBinding has this template's role, and none but its subjects. */}}
{{- define "nsregistry.bindingCEL" -}}
{{- $subjects := list }}
{{- range .subjects }}
  {{- $subject := printf "s.kind == %s && %s" (toJson .kind) (include "nsregistry.equalsCEL" (list "s.name" .name)) }}
  {{- if eq .kind "ServiceAccount" }}
    {{- $home := "(has(dyn(s).namespace) ? dyn(s).namespace : request.namespace)" }}
    {{- $subject = printf "%s && %s" $subject (include "nsregistry.equalsCEL" (list $home (.namespace | default "${namespace}"))) }}
  {{- end }}
  {{- $subjects = append $subjects $subject }}
{{- end -}}
object.roleRef.kind == {{ toJson .roleRef.kind }} && object.roleRef.name == {{ toJson .roleRef.name }} && (!has(object.subjects) || object.subjects.all(s, {{ join " || " $subjects | default "false" }}))
{{- end }}

{{/* CEL: the object is one of a profile's objects or copies, in a tenant of that profile. Takes (dict "root" . "policy" NAME). */}}
{{- define "nsregistry.listedCEL" -}}
{{- $listed := include "nsregistry.templates" .root | fromJsonArray }}
{{- range $i, $profile := .root.Values.profiles }}
  {{- range $profile.copies }}
    {{- $listed = append $listed (dict "profile" $i "group" "" "kind" .kind "object" (dict "metadata" (dict "name" .name))) }}
  {{- end }}
{{- end }}
{{- $cases := list }}
{{- range $listed }}
  {{- if eq (include "nsregistry.policyFor" .) $.policy }}
    {{- $terms := list
      (printf "request.kind.kind == %q && request.kind.group == %q" .kind .group)
      (include "nsregistry.profileCEL" (dict "root" $.root "profile" .profile))
      (include "nsregistry.equalsCEL" (list "object.metadata.name" .object.metadata.name)) }}
    {{- if eq $.policy "bindings" }}
      {{- $terms = append $terms (include "nsregistry.bindingCEL" .object) }}
    {{- end }}
    {{- $cases = append $cases (join " && " $terms) }}
  {{- end }}
{{- end }}
{{- join " || " $cases }}
{{- end }}

{{/* The admission policy that judges a {group, kind}. */}}
{{- define "nsregistry.policyFor" -}}
{{- $policies := dict
  "RoleBinding.rbac.authorization.k8s.io" "bindings" "Secret." "secrets"
  "ServiceAccount." "objects" "ResourceQuota." "objects" "LimitRange." "objects" "NetworkPolicy.networking.k8s.io" "objects" }}
{{- get $policies (print .kind "." .group) | default "templates" }}
{{- end }}
