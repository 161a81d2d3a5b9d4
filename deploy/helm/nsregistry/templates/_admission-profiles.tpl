{{/* The CEL that recognises the profiles' objects and copies. It reads the Namespace, so it cannot be a matchCondition. */}}

{{/* The variables that the CEL below needs, as a YAML list. Takes (list ROOT CEL), where the CEL gives the Namespace. */}}
{{- define "nsregistry.tenantVariables" -}}
{{- $values := (first .).Values -}}
- {name: name, expression: "{{ last . }}.metadata.name"}
- {name: labels, expression: "{{ last . }}.metadata.labels"}
- name: selected
  expression: {{ include "nsregistry.selectorCEL" (dict "selector" $values.selector "labels" "variables.labels") | quote }}
- name: awaitsRemoval
  expression: {{ printf "!variables.selected && !(variables.name in %s) && %s" (toJson $values.staticNamespaces) (include "nsregistry.servedCEL" .) | quote }}
{{- end }}

{{/*
CEL: the namespace is a tenant that has this profile. One that awaits its removal keeps the profile that it
last had, which may be any, but its bindings follow its labels. Takes (dict "root" . "profile" INDEX "binding" BOOL).
*/}}
{{- define "nsregistry.profileCEL" -}}
{{- $terms := list }}
{{- range $i, $profile := slice .root.Values.profiles 0 (add1 .profile | int) }}
  {{- $matches := include "nsregistry.selectorCEL" (dict "selector" ($profile.selector | default "") "labels" "variables.labels") }}
  {{- /* The first profile that matches applies. */}}
  {{- $terms = append $terms (print (ternary "" "!" (eq $i (int $.profile))) $matches) }}
{{- end }}
{{- if .binding -}}
((variables.selected || variables.awaitsRemoval) && {{ join " && " $terms }})
{{- else -}}
(variables.selected && {{ join " && " $terms }} || variables.awaitsRemoval)
{{- end }}
{{- end }}

{{/* CEL: a field equals a string of a template, as rendered for the request's namespace. Takes (list CEL STRING). */}}
{{- define "nsregistry.equalsCEL" -}}
{{- $terms := list }}
{{- $parts := list }}
{{- range regexFindAll `\$\$\{|\$\{[^}]*\}|[^$]+|\$` (last . | toString) -1 }}
  {{- if eq . "${namespace}" }}
    {{- $parts = append $parts "variables.name" }}
  {{- else if hasPrefix "${labels." . }}
    {{- $key := trimPrefix "${labels." . | trimSuffix "}" | toJson }}
    {{- $terms = append $terms (printf "%s in variables.labels" $key) }}
    {{- $parts = append $parts (printf "variables.labels[%s]" $key) }}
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
{{- $cases := list }}
{{- range include "nsregistry.listed" .root | fromJsonArray }}
  {{- if eq (include "nsregistry.policyFor" .) $.policy }}
    {{- $terms := list
      (printf "request.kind.kind == %q && request.kind.group == %q" .kind .group)
      (include "nsregistry.profileCEL" (dict "root" $.root "profile" .profile "binding" (eq $.policy "bindings")))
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
