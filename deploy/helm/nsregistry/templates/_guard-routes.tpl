{{/* tenantGuard.routes, checked, as YAML. The prefix ends in a slash, so that tenant a does not own /ab. */}}
{{- define "nsregistry.guard.routes" -}}
{{- with (include "nsregistry.values" . | fromYaml).tenantGuard.routes }}
{{- if not (regexMatch `^(/[\w./~-]*\$\{namespace\}[\w./~-]*)?$` .pathPrefix) }}
  {{- fail (printf "tenantGuard.routes.pathPrefix: %q must be a plain path with ${namespace} once, such as /${namespace}/" .pathPrefix) }}
{{- end }}
{{- if not (regexMatch `^([a-z0-9.-]*\$\{namespace\}[a-z0-9.-]*)?$` .host) }}
  {{- fail (printf "tenantGuard.routes.host: %q must be a lower-case host with ${namespace} once, such as ${namespace}.fn.example.com" .host) }}
{{- end }}
pathPrefix: {{ and .pathPrefix (printf "%s/" (trimSuffix "/" .pathPrefix)) | quote }}
host: {{ .host | quote }}
{{- end }}
{{- end }}

{{/* Where a trigger routes. Takes the variable that holds its spec, and a suffix for the names. */}}
{{- define "nsregistry.guard.routeVariables" -}}
{{- $spec := print "variables." (first .) }}
{{- $n := last . }}
- name: prefix{{ $n }}
  expression: "{{ $spec }}.?prefix.orValue('') == null ? '' : {{ $spec }}.?prefix.orValue('')"
- name: path{{ $n }}
  expression: "variables.prefix{{ $n }} != '' ? variables.prefix{{ $n }} : {{ $spec }}.?relativeurl.orValue('')"
- name: host{{ $n }}
  expression: "{{ $spec }}.?host.orValue('')"
- name: provider{{ $n }}
  expression: >-
    has({{ $spec }}.routeConfig) ? {{ $spec }}.routeConfig.?provider.orValue('') :
    {{ $spec }}.?createingress.orValue(false) ? 'ingress' : ''
- name: ingressRule{{ $n }}
  expression: "{{ $spec }}.?ingressconfig.?host.orValue('') != '' && {{ $spec }}.?ingressconfig.?path.orValue('') != ''"
- name: ingressPath{{ $n }}
  expression: >-
    {{ $spec }}.?routeConfig.?path.orValue('') != '' ? {{ $spec }}.routeConfig.path :
    variables.provider{{ $n }} == 'gateway' ? '/' :
    variables.ingressRule{{ $n }} ? {{ $spec }}.ingressconfig.path : variables.path{{ $n }}
- name: ingressHosts{{ $n }}
  expression: >-
    size({{ $spec }}.?routeConfig.?hostnames.orValue([])) > 0 ? {{ $spec }}.routeConfig.hostnames :
    [variables.provider{{ $n }} == 'gateway' ? '*' :
    variables.ingressRule{{ $n }} ? {{ $spec }}.ingressconfig.host : variables.host{{ $n }}]
{{- end }}

{{/* CEL that is true on a create, or if an update changes one of the listed variables. */}}
{{- define "nsregistry.guard.changed" -}}
(oldObject == null{{ range . }} || variables.{{ . }} != variables.{{ . }}Before{{ end }})
{{- end }}

{{- define "nsregistry.guard.httpTriggers" -}}
{{- $routes := include "nsregistry.guard.routes" . | fromYaml -}}
variables:
  {{- include "nsregistry.guard.routeVariables" (list "spec" "") | nindent 2 }}
  {{- include "nsregistry.guard.routeVariables" (list "oldSpec" "Before") | nindent 2 }}
  - {name: pathField, expression: "variables.prefix != '' ? 'spec.prefix' : 'spec.relativeurl'"}
  - {name: ownPrefix, expression: "'{{ $routes.pathPrefix }}'.replace('${namespace}', request.namespace)"}
  - {name: ownHost, expression: "'{{ $routes.host }}'.replace('${namespace}', request.namespace)"}
validations:
  - refused: >-
      variables.path.matches('(?s)[{].*[()].*[}]') && {{ include "nsregistry.guard.changed" (list "path") }}
    message: >-
      variables.pathField + ": a parenthesis in a pattern can match any path, or stop the router; remove it"
  - refused: >-
      variables.host.contains('{') && {{ include "nsregistry.guard.changed" (list "host") }}
    message: >-
      "spec.host: a pattern can match another tenant's host; give one plain host"
  - refused: >-
      variables.path.matches('^/(fission-function(/|$)|(router-healthz|readyz|_version|auth/login)$)') &&
      {{ include "nsregistry.guard.changed" (list "path") }} ||
      variables.host == '' && (variables.prefix == '/' || variables.path.matches('^/?[^/]*[{]')) &&
      {{ include "nsregistry.guard.changed" (list "path" "prefix" "host") }}
    message: >-
      variables.pathField + ": matches a path of the router's own; start it with a fixed segment of your own"
  {{- if $routes.pathPrefix }}
  - refused: >-
      (!(variables.path + '/').startsWith(variables.ownPrefix) || (variables.path + '/').contains('/../')) &&
      {{ include "nsregistry.guard.changed" (list "path" "prefix" "host") }}
    message: >-
      variables.pathField + ": is outside the tenant's routes; keep it under " + variables.ownPrefix
  {{- /* An Ingress controller may match /a against /ab, and read | as an alternative. */}}
  - refused: >-
      variables.provider != '' &&
      (!variables.ingressPath.startsWith(variables.ownPrefix) || variables.ingressPath.matches('/[.][.](/|$)|[|]')) &&
      {{ include "nsregistry.guard.changed" (list "provider" "ingressPath" "ingressHosts") }}
    message: >-
      (has(variables.spec.routeConfig) ? "spec.routeConfig.path" : "spec.ingressconfig.path") +
      ": is outside the tenant's routes; keep it under " + variables.ownPrefix
  {{- end }}
  {{- if $routes.host }}
  - refused: >-
      variables.host != variables.ownHost && {{ include "nsregistry.guard.changed" (list "host" "path" "prefix") }}
    message: >-
      "spec.host: is not the tenant's host; set it to " + variables.ownHost
  - refused: >-
      variables.provider != '' && variables.ingressHosts.exists(host, host != variables.ownHost) &&
      {{ include "nsregistry.guard.changed" (list "provider" "ingressHosts" "ingressPath") }}
    message: >-
      (has(variables.spec.routeConfig) ? "spec.routeConfig.hostnames" : "spec.ingressconfig.host") +
      ": is not the tenant's host; set it to " + variables.ownHost
  {{- end }}
{{- end }}
