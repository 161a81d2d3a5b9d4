{{/* Parses a label selector, given as a string, into a JSON list of {key, operator, values}. */}}
{{- define "nsregistry.requirements" -}}
{{- $key := `[A-Za-z0-9][A-Za-z0-9_./-]*` }}
{{- $value := `[A-Za-z0-9_.-]*` }}
{{- $requirements := list }}
{{- /* A comma inside parentheses separates values, not requirements. */}}
{{- $term := `([^,(]|\([^)]*\))+` }}
{{- $terms := regexFindAll $term (trim .) -1 }}
{{- $valid := eq (join "," $terms) (trim .) }}
{{- range $terms }}
  {{- $text := trim . }}
  {{- $name := regexFind $key $text }}
  {{- $rest := trimPrefix $name $text | trim }}
  {{- $requirement := dict "key" $name }}
  {{- if regexMatch (printf `^%s$` $key) $text }}
    {{- $_ := set $requirement "operator" "Exists" }}
  {{- else if regexMatch (printf `^!\s*%s$` $key) $text }}
    {{- $_ := set $requirement "operator" "DoesNotExist" }}
  {{- else if regexMatch (printf `^%s\s*(==?|!=)\s*%s$` $key $value) $text }}
    {{- $_ := set $requirement "operator" (ternary "NotIn" "In" (hasPrefix "!" $rest)) }}
    {{- $_ := set $requirement "values" (list (trimAll "!=" $rest | trim)) }}
  {{- else if regexMatch (printf `^%s\s+(in|notin)\s*\(\s*%s(\s*,\s*%s)*\s*\)$` $key $value $value) $text }}
    {{- $_ := set $requirement "operator" (ternary "NotIn" "In" (hasPrefix "notin" $rest)) }}
    {{- $_ := set $requirement "values" (regexFind `\(.*\)` (nospace $rest) | trimAll "()" | splitList "," | uniq) }}
  {{- else if regexMatch (printf `^%s\s*[<>]\s*[0-9]+$` $key) $text }}
    {{- $_ := set $requirement "operator" (ternary "Gt" "Lt" (hasPrefix ">" $rest)) }}
    {{- $_ := set $requirement "values" (list (regexFind `[0-9]+` $rest)) }}
  {{- else }}
    {{- $valid = false }}
  {{- end }}
  {{- $requirements = append $requirements $requirement }}
{{- end }}
{{- if not $valid }}
  {{- fail (printf "selector: %q is not a label selector: write it as for kubectl -l, such as \"tier in (a,b),!legacy\"" .) }}
{{- end }}
{{- toJson $requirements }}
{{- end }}

{{/*
A label selector, given as a string, as a LabelSelector in JSON. That type cannot compare numbers,
so with < or > it matches more than the selector does: check nsregistry.selectorCEL as well.
*/}}
{{- define "nsregistry.labelSelector" -}}
{{- $expressions := list }}
{{- range include "nsregistry.requirements" . | fromJsonArray }}
  {{- $expressions = append $expressions (ternary (dict "key" .key "operator" "Exists") . (has .operator (list "Gt" "Lt"))) }}
{{- end }}
{{- toJson (dict "matchExpressions" $expressions) }}
{{- end }}

{{/* A label selector as one line of CEL. Takes (dict "selector" STRING "labels" CEL), where the CEL gives a map. */}}
{{- define "nsregistry.selectorCEL" -}}
{{- $terms := list }}
{{- range include "nsregistry.requirements" .selector | fromJsonArray }}
  {{- $term := printf "%q in %s" .key $.labels }}
  {{- $value := printf "%s[%q]" $.labels .key }}
  {{- if has .operator (list "In" "NotIn") }}
    {{- $term = printf "%s && %s in %s" $term $value (toJson .values) }}
  {{- else if has .operator (list "Gt" "Lt") }}
    {{- $term = printf `%s && %s.matches("^0*[0-9]{1,18}$") && int(%s) %s int(%q)` $term $value $value (ternary ">" "<" (eq .operator "Gt")) (first .values) }}
  {{- end }}
  {{- $terms = append $terms (printf "%s(%s)" (ternary "!" "" (has .operator (list "NotIn" "DoesNotExist"))) $term) }}
{{- end -}}
({{ join " && " $terms | default "true" }})
{{- end }}
