{{/* The validations of the registry's writes to a Namespace that exists. See _admission.tpl. */}}

{{/* CEL: the update leaves these fields of the metadata as they are. */}}
{{- define "nsregistry.unchangedCEL" -}}
{{- $terms := list }}
{{- range . }}
  {{- $terms = append $terms (printf "object.metadata.?%s == oldObject.metadata.?%[1]s" .) }}
{{- end }}
{{- join " && " $terms }}
{{- end }}

{{/* CEL: a Namespace has the registry's condition, and is not being removed. Takes (list ROOT CEL). */}}
{{- define "nsregistry.servedCEL" -}}
(has({{ last . }}.status.conditions) && {{ last . }}.status.conditions.exists(c, c.type == '{{ (first .).Values.conditionType }}' && !(has(c.reason) && c.reason == 'Removing')))
{{- end }}

{{/* The right to patch namespaces/status covers the metadata too. The API server itself guards the rest. */}}
{{- define "nsregistry.validations.namespaces" -}}
- expression: >-
    {{ include "nsregistry.unchangedCEL" (list "labels" "annotations" "finalizers" "ownerReferences" "generateName") }}
  message: the registry may change nothing of a Namespace but its conditions
{{- if include "nsregistry.listed" . | fromJsonArray | concat (include "nsregistry.namespaceKeys" . | fromJsonArray) }}
{{- /* The other policies take the condition as proof that an unselected namespace is still a tenant. */}}
- expression: >-
    {{ include "nsregistry.selectorCEL" (dict "selector" .Values.selector "labels" "oldObject.metadata.labels") }} ||
    oldObject.metadata.name in {{ toJson .Values.staticNamespaces }} ||
    {{ include "nsregistry.servedCEL" (list . "oldObject") }} || !{{ include "nsregistry.servedCEL" (list . "object") }}
  message: the registry may only call a namespace a tenant if it is selected, or was one already
{{- end }}
{{- end }}

{{/*
A key may be set as the tenant's profile says, and removed if the registry set it. A client can
write the managed fields that say so, which is why those are checked too.
*/}}
{{- define "nsregistry.validations.namespace-metadata" -}}
{{- $keys := include "nsregistry.namespaceKeys" . | fromJsonArray -}}
- expression: >-
    {{ include "nsregistry.unchangedCEL" (list "finalizers" "ownerReferences" "generateName") }}
  message: the registry may change nothing of a Namespace but the labels and annotations of its profile
{{- range $field := list "labels" "annotations" }}
{{- $new := printf "dyn(object.metadata).?%s.orValue({})" $field }}
{{- $old := printf "dyn(oldObject.metadata).?%s.orValue({})" $field }}
{{- $owned := printf `dyn(%%s.metadata).?managedFields.orValue([]).filter(m, m.?manager.orValue('') == '%s/profile').map(m, m.?fieldsV1[?'f:metadata'][?'f:%s'].orValue({}))` (include "nsregistry.fullname" $) $field }}
{{- $given := list }}
{{- range $keys }}
  {{- if eq .field $field }}
    {{- $value := include "nsregistry.equalsCEL" (list (print $new "[key]") .value) }}
    {{- $given = append $given (printf "key == %s && %s && %s" (toJson .key) (include "nsregistry.profileCEL" (dict "root" $ "profile" .profile)) $value) }}
  {{- end }}
{{- end }}
- expression: "false"
  or: >-
    {{ $new }}.all(key, {{ $old }}[?key] == {{ $new }}[?key] &&
    ({{ printf $owned "oldObject" }}.exists(keys, 'f:' + key in keys) || !{{ printf $owned "object" }}.exists(keys, 'f:' + key in keys))
    {{- with $given }} || !(variables.name in {{ include "nsregistry.protectedNamespaces" $ }}) && ({{ join " || " . }}){{ end }}) &&
    {{ $old }}.all(key, key in {{ $new }} || {{ printf $owned "oldObject" }}.exists(keys, 'f:' + key in keys))
  message: the registry may only set the {{ $field }} of the tenant's profile, and remove those that it has set
{{- end }}
{{- end }}
