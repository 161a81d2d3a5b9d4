{{/* The CEL that says whose an object is. It is the rule of Kind.Made and Kind.Keeps in pkg/registry/provision. */}}

{{/* CEL: an object has the install's labels. Takes (list ROOT CEL). */}}
{{- define "nsregistry.labelledCEL" -}}
({{ last . }}.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'nsregistry' && {{ last . }}.metadata.?labels[?'app.kubernetes.io/instance'].orValue('') == '{{ include "nsregistry.fullname" (first .) }}')
{{- end }}

{{/* CEL: the value of one of the old object's annotations under nsregistry.fission.io/, or ''. */}}
{{- define "nsregistry.annotationCEL" -}}
oldObject.metadata.?annotations[?'nsregistry.fission.io/{{ . }}'].orValue('')
{{- end }}

{{/* CEL: the install made the old object. Takes (list ROOT POLICY). */}}
{{- define "nsregistry.madeCEL" -}}
{{- $install := include "nsregistry.fullname" (first .) }}
{{- $labelled := include "nsregistry.labelledCEL" (list (first .) "oldObject") }}
{{- $written := printf "dyn(oldObject.metadata).?managedFields.orValue([]).exists(m, m.?manager.orValue('') == '%s')" $install }}
{{- $controlled := "dyn(oldObject.metadata).?ownerReferences.orValue([]).exists(r, r.?controller.orValue(false))" }}
{{- $template := printf "%s != ''" (include "nsregistry.annotationCEL" "fields") }}
{{- $handedOver := print
  "(oldObject.metadata.?annotations[?'meta.helm.sh/release-name'].orValue('') != '' || "
  "oldObject.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'nsregistry' && "
  "['app.kubernetes.io/instance', 'nsregistry.fission.io/tenant'].all(key, oldObject.metadata.labels[?key].orValue('') != ''))" }}
{{- $name := "oldObject.metadata.name" }}
{{- if eq (last .) "bindings" -}}
({{ $written }} || {{ $labelled }} && ({{ $name }}.startsWith('{{ $install }}-') || {{ $template }} && !{{ $controlled }}))
{{- else if eq (last .) "secrets" -}}
({{ $labelled }} || {{ $written }} && !({{ $name }} in ['fission-internal-auth', 'fission-internal-auth-keys'] && {{ $handedOver }}))
{{- else if eq (last .) "objects" -}}
(request.resource.resource == 'serviceaccounts' && {{ $name }} in ['fission-fetcher', 'fission-builder', 'default'] ? {{ $labelled }} || {{ $written }} && !{{ $handedOver }} :
{{- " " }}(request.resource.resource == 'networkpolicies' ? {{ $name }}.startsWith('{{ $install }}-') : request.resource.resource != 'serviceaccounts' && {{ $name }} == '{{ $install }}') ? {{ $labelled }} || {{ $written }} :
{{- " " }}{{ $written }} && !{{ $controlled }})
{{- else -}}
({{ $written }} && !{{ $controlled }})
{{- end }}
{{- end }}

{{/* CEL: the old object is never to be deleted. Takes POLICY. */}}
{{- define "nsregistry.keepsCEL" -}}
{{- $prune := include "nsregistry.annotationCEL" "prune" }}
{{- $byKind := get (dict "templates" "request.resource.resource != 'configmaps'") . | default "false" -}}
({{ include "nsregistry.annotationCEL" "sync" }} == 'once' || ({{ $prune }} != '' && {{ include "nsregistry.annotationCEL" "fields" }} != '' ? {{ $prune }} != 'true' : {{ $byKind }}))
{{- end }}
