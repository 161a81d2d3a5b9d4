{{/*
The router may connect to every tenant's pods. These rules keep a developer, who can
edit the workloads of their own functions, from pointing it at another tenant's.
*/}}

{{/* A new executor sends the calls of the function in a pod's labels to the address in its annotation. */}}
{{- define "nsregistry.guard.pods" -}}
variables:
  - name: address
    expression: "object.metadata.?annotations.?svcHost.orValue('')"
validations:
  - refused: >-
      variables.address != '' && !({{ printf "system:serviceaccounts:%s" .Values.fissionNamespace | toJson }} in request.userInfo.groups) &&
      (oldObject == null || oldObject.metadata.?annotations.?svcHost.orValue('') != variables.address ||
      ['functionUid', 'functionName', 'functionNamespace'].exists(key, object.metadata.?labels[?key] != oldObject.metadata.?labels[?key]))
    message: >-
      "metadata.annotations.svcHost: tells Fission where to send a function's calls; remove it, or leave it and the function's labels as they are"
{{- end }}

{{/* The router finds a function's Service by its name, which ends with the Function's UID or, with Istio, its namespace. */}}
{{- define "nsregistry.guard.services" -}}
validations:
  - refused: >-
      variables.spec.?type.orValue('') == 'ExternalName' &&
      (object.metadata.name.matches('^(newdeploy|container|svc)-.*-[0-9a-f]{4}-[0-9a-f]{12}$') ||
      object.metadata.name.matches('^istio-.+-' + request.namespace + '$'))
    message: >-
      "spec.type: would send a function's calls out of the tenant; give a Service of the type ExternalName another name"
{{- end }}
