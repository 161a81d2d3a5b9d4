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

{{/* The validations for one resource of files/guard-fields.yaml. A value that the object already had passes. */}}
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
