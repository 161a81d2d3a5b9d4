{{/*
The tenant guard's rules for single fields, by resource, as YAML. A path starts below spec, and []
marks a list. "refused" is CEL that is true of a VALUE (null if unset) that leaves the tenant.
pkg/cli/audit has the same rules.
*/}}
{{- define "nsregistry.guard.fields" -}}
functions:
  {{- range list "environment" "package.packageref" "secrets[]" "configmaps[]" }}
  {{- include "nsregistry.guard.reference" . | nindent 2 }}
  {{- end }}
  {{- include "nsregistry.guard.pod" "podspec" | nindent 2 }}
packages:
  {{- include "nsregistry.guard.reference" "environment" | nindent 2 }}
messagequeuetriggers:
  {{- include "nsregistry.guard.pod" "podspec" | nindent 2 }}
environments:
  {{- range list "runtime" "builder" }}
  {{- include "nsregistry.guard.pod" (print . ".podspec") | nindent 2 }}
  {{- include "nsregistry.guard.container" (print . ".container") | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "nsregistry.guard.reference" -}}
- path: {{ . }}.namespace
  refused: VALUE != null && VALUE != '' && VALUE != request.namespace
  message: names another namespace; leave it empty, or name the object's own
{{- end }}

{{- define "nsregistry.guard.pod" -}}
{{- $pod := . }}
{{- range list "hostNetwork" "hostPID" "hostIPC" }}
- {path: "{{ $pod }}.{{ . }}", refused: VALUE == true, message: shares a namespace of the node; remove it}
{{- end }}
- {path: "{{ $pod }}.volumes[].hostPath", refused: VALUE != null, message: mounts the node's files; use another kind of volume}
{{- range list "serviceAccountName" "serviceAccount" }}
- {path: "{{ $pod }}.{{ . }}", refused: VALUE != null && VALUE != '', message: replaces the account that Fission gives the pod; remove it}
{{- end }}
{{- range list "containers[]" "initContainers[]" "ephemeralContainers[]" }}
{{ include "nsregistry.guard.container" (print $pod "." .) }}
{{- end }}
{{- end }}

{{- define "nsregistry.guard.container" -}}
{{- $context := print . ".securityContext" }}
{{- range list "privileged" "allowPrivilegeEscalation" }}
- {path: "{{ $context }}.{{ . }}", refused: VALUE == true, message: raises the container's privileges; remove it}
{{- end }}
- {path: "{{ $context }}.capabilities.add[]", refused: VALUE != null, message: raises the container's privileges; remove it}
{{- end }}

{{/*
CEL that is true if some value at a path passes a test. Takes (dict "root" CEL "path" PATH "item" NAME "test" CEL).
In the test, VALUE is the value, and NAME is the name of the list item or reference that holds it.
*/}}
{{- define "nsregistry.guard.exists" -}}
{{- $at := .root }}
{{- $name := "''" }}
{{- $loops := list }}
{{- range $step := splitList "." .path }}
  {{- if eq $step "namespace" }}
    {{- /* "namespace" is a reserved word of CEL. */}}
    {{- $name = print $at ".?name.orValue('')" }}
    {{- $at = print $at "[?'namespace']" }}
  {{- else }}
    {{- $at = print $at ".?" (trimSuffix "[]" $step) }}
  {{- end }}
  {{- if hasSuffix "[]" $step }}
    {{- /* Fission stores an empty list as null. */}}
    {{- $item := print $.item (len $loops) }}
    {{- $loops = append $loops (printf "%s.orValue(null) != null && %s.value().exists(%s, " $at $at $item) }}
    {{- $at = $item }}
    {{- if ne $step "add[]" }}
      {{- $name = print $at ".?name.orValue('')" }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $value := hasSuffix "[]" .path | ternary $at (printf "dyn(%s.orValue(null))" $at) -}}
({{ join "" $loops }}{{ .test | replace "VALUE" $value | replace "NAME" $name }}{{ repeat (len $loops) ")" }})
{{- end }}

{{/* The validations for a list of field rules. A value that the object already had passes. */}}
{{- define "nsregistry.guard.fieldValidations" -}}
validations:
{{- range . }}
  {{- $had := include "nsregistry.guard.exists" (dict "root" "variables.oldSpec" "path" .path "item" "old" "test" "VALUE == $value && NAME == $name") }}
  {{- $test := printf "%s && !%s" .refused ($had | replace "$value" "VALUE" | replace "$name" "NAME") }}
  - refused: {{ include "nsregistry.guard.exists" (dict "root" "variables.spec" "path" .path "item" "new" "test" $test) | quote }}
    message: {{ printf "spec.%s: %s" .path .message | quote | quote }}
{{- end }}
{{- end }}

{{/* An empty namespace means all namespaces in this kind alone. */}}
{{- define "nsregistry.guard.watchTriggers" -}}
variables:
  - {name: watched, expression: "variables.spec[?'namespace'].orValue('')"}
validations:
  - refused: >-
      variables.watched != request.namespace &&
      (oldObject == null || variables.watched != variables.oldSpec[?'namespace'].orValue(''))
    message: >-
      "spec.namespace: watches another namespace, or all of them if empty; set it to " + request.namespace
{{- end }}
