{{/*
The guard's rules for all kinds but HTTPTrigger. Each gives, as YAML, CEL variables and a list of {refused, message}.
A value that the object already had passes. pkg/cli/audit has the same rules, and a test holds the two together.
*/}}

{{/* Takes one resource's entry in files/guard-fields.yaml. */}}
{{- define "nsregistry.guard.fields" -}}
variables:
  - {name: rules, expression: {{ toJson .rules | quote }}}
  - {name: values, expression: {{ printf "[variables.spec, variables.oldSpec].map(spec, %s)" .values | quote }}}
  - name: refused
    expression: >-
      variables.values[0].map(group, group.filter(v, v[3] != null && string(v[3]) != '' &&
      string(v[3]).matches(variables.rules[v[0]].pattern.replace('${namespace}', request.namespace)) == (variables.rules[v[0]].refuses == 'matches') &&
      !variables.values[1].exists(old, v in old))).filter(group, size(group) > 0)
validations:
  - refused: size(variables.refused) > 0
    message: string(variables.refused[0][0][1]) + variables.rules[variables.refused[0][0][0]].message
{{- end }}

{{/* For a kind whose labels and annotations Fission copies to pods. */}}
{{- define "nsregistry.guard.metadata" -}}
variables:
  {{- range list "labels" "annotations" }}
  - {name: {{ . }}, expression: "dyn(object).metadata.?{{ . }}.orValue(dyn({}))"}
  - name: changed{{ title . }}
    expression: variables.{{ . }}.filter(key, oldObject == null || dyn(oldObject).metadata.?{{ . }}[?key] != variables.{{ . }}[?key])
  {{- end }}
  - name: reserved
    expression: >-
      variables.changedLabels.filter(key, key in {{ include "nsregistry.fissionNames" (list . "reservedLabels") }})
  - name: unconfined
    expression: >-
      variables.changedAnnotations.filter(key, key.startsWith('container.apparmor.security.beta.kubernetes.io/') &&
      !variables.annotations[key].matches('^(runtime/default$|localhost/|$)'))
validations:
  - refused: size(variables.reserved) > 0
    message: >-
      "metadata.labels: Fission finds its pods by " + string(variables.reserved[0]) + "; use another key"
  - refused: size(variables.unconfined) > 0
    message: >-
      "metadata.annotations: " + string(variables.unconfined[0]) + " turns off AppArmor; use runtime/default"
{{- end }}

{{- define "nsregistry.guard.kuberneteswatchtriggers" -}}
variables:
  - {name: watched, expression: "variables.spec[?'namespace'].orValue('')"}
validations:
  - refused: >-
      variables.watched != request.namespace &&
      {{- if include "nsregistry.fissionHas" (list . "ownWatchNamespace") }}
      variables.watched != '' &&
      {{- end }}
      (oldObject == null || variables.watched != variables.oldSpec[?'namespace'].orValue(''))
    message: >-
      "spec.namespace: would watch other namespaces; set it to " + request.namespace
{{- end }}

{{/* KEDA connects with the trigger's own credentials. The component kafka takes every trigger, whatever its mqtkind. */}}
{{- define "nsregistry.guard.messagequeuetriggers" -}}
{{- $prefix := (include "nsregistry.guard" . | fromJson).topicPrefix }}
{{- $shared := ternary "true" "spec.?mqtkind.orValue('') != 'keda'" (hasKey (include "nsregistry.components" . | fromYaml) "kafka") }}
{{- if $prefix -}}
variables:
  - {name: ownTopics, expression: {{ include "nsregistry.guard.own" $prefix | quote }}}
  - name: shared
    expression: >-
      [variables.spec, variables.oldSpec].map(spec, {{ $shared }})
  - name: otherTopics
    expression: >-
      ['topic', 'respTopic', 'errorTopic'].filter(field, variables.shared[0] &&
      variables.spec[?field].orValue('') != '' && !variables.spec[field].startsWith(variables.ownTopics) &&
      !(variables.shared[1] && variables.oldSpec[?field] == variables.spec[?field]))
validations:
  - refused: size(variables.otherTopics) > 0
    message: >-
      "spec." + variables.otherTopics[0] + ": all tenants share one Kafka account; start it with " + variables.ownTopics
{{- end }}
{{- end }}

{{- define "nsregistry.guard.functions" -}}
{{ include "nsregistry.guard.functionSpec" (list . "") }}
{{- end }}

{{- define "nsregistry.guard.functionversions" -}}
{{ include "nsregistry.guard.functionSpec" (list . ".snapshot") }}
{{- end }}

{{/* For a Function's spec. Takes (list ROOT PATH), where PATH leads to it from the object's spec. */}}
{{- define "nsregistry.guard.functionSpec" -}}
{{- $root := first . }}
{{- $at := print "spec" (last .) }}
{{- $spec := print "variables.spec" (last . | replace "." ".?") }}
{{- $oldSpec := print "variables.oldSpec" (last . | replace "." ".?") }}
{{- $tools := hasKey (include "nsregistry.components" $root | fromYaml) "mcp" }}
{{- $prefix := and (include "nsregistry.fissionHas" (list $root "destinations")) (include "nsregistry.guard" $root | fromJson).topicPrefix -}}
variables:
  {{- if $tools }}
  - {name: tool, expression: "{{ $spec }}.?tool.?toolName.orValue('')"}
  {{- end }}
  {{- if $prefix }}
  - {name: ownTopics, expression: {{ include "nsregistry.guard.own" $prefix | quote }}}
  - name: otherTopics
    expression: >-
      ['onSuccess', 'onFailure'].filter(on, [{{ $spec }}.?invocation[?on].?topic.?topic.orValue('')].exists(topic,
      topic != '' && !topic.startsWith(variables.ownTopics) && topic != {{ $oldSpec }}.?invocation[?on].?topic.?topic.orValue('')))
  {{- end }}
validations:
  {{- if $tools }}
  {{- /* The MCP server gives a tool's name to whichever function sorts first. */}}
  - refused: >-
      variables.tool != '' && !variables.tool.startsWith(request.namespace + '-') && variables.tool != {{ $oldSpec }}.?tool.?toolName.orValue('')
    message: >-
      "{{ $at }}.tool.toolName: could replace another tenant's tool; leave it empty, or start it with " + request.namespace + "-"
  {{- end }}
  {{- if $prefix }}
  - refused: size(variables.otherTopics) > 0
    message: >-
      "{{ $at }}.invocation." + variables.otherTopics[0] + ".topic.topic: all tenants share one Kafka account; start it with " + variables.ownTopics
  {{- end }}
{{- end }}
