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
- name: config{{ $n }}
  expression: >-
    variables.provider{{ $n }} == '' ? dyn({}) : has({{ $spec }}.routeConfig) ? {{ $spec }}.routeConfig : {{ $spec }}.?ingressconfig.orValue(dyn({}))
- name: annotations{{ $n }}
  expression: "variables.config{{ $n }}.?annotations.orValue(null) == null ? dyn({}) : variables.config{{ $n }}.annotations"
- name: tls{{ $n }}
  expression: "variables.provider{{ $n }} == 'gateway' ? '' : variables.config{{ $n }}.?tls.orValue('')"
- name: parents{{ $n }}
  expression: >-
    (variables.provider{{ $n }} != 'gateway' || variables.config{{ $n }}.?gateway.?parentRefs.orValue(null) == null ? dyn([]) :
    variables.config{{ $n }}.gateway.parentRefs).map(ref, string(ref[?'namespace'].orValue('')) + '/' + string(ref.?name.orValue('')))
{{- end }}

{{/* CEL that is true on a create, or if an update changes one of the listed variables. */}}
{{- define "nsregistry.guard.changed" -}}
(oldObject == null{{ range . }} || variables.{{ . }} != variables.{{ . }}Before{{ end }})
{{- end }}

{{- define "nsregistry.guard.httptriggers" -}}
{{- $guard := include "nsregistry.guard" . | fromJson }}
{{- $routes := $guard.routes }}
{{- $ingress := $guard.ingress }}
{{- $parents := list }}
{{- range $ingress.parentRefs }}
  {{- $parents = append $parents (printf "%s/%s" (.namespace | default "") .name) }}
{{- end -}}
variables:
  {{- include "nsregistry.guard.routeVariables" (list "spec" "") | nindent 2 }}
  {{- include "nsregistry.guard.routeVariables" (list "oldSpec" "Before") | nindent 2 }}
  - {name: pathField, expression: "variables.prefix != '' ? 'spec.prefix' : 'spec.relativeurl'"}
  - {name: configField, expression: "has(variables.spec.routeConfig) ? 'spec.routeConfig' : 'spec.ingressconfig'"}
  - {name: hostField, expression: "variables.configField + (has(variables.spec.routeConfig) ? '.hostnames' : '.host')"}
  - {name: ownPrefix, expression: {{ include "nsregistry.guard.own" $routes.pathPrefix | quote }}}
  - {name: ownHost, expression: {{ include "nsregistry.guard.own" $routes.host | quote }}}
  - name: unlisted
    expression: >-
      variables.annotations.filter(key, !(key in {{ toJson $ingress.annotations }}) && variables.annotationsBefore[?key] != variables.annotations[?key])
validations:
  {{- if not $ingress.enabled }}
  - refused: >-
      variables.provider != '' && {{ include "nsregistry.guard.changed" (list "provider") }}
    message: >-
      (has(variables.spec.routeConfig) ? "spec.routeConfig" : "spec.createingress") +
      ": the platform gives tenants no Ingress or HTTPRoute; remove it, and call the route through the router"
  {{- end }}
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
      variables.configField + ".path: is outside the tenant's routes; keep it under " + variables.ownPrefix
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
      variables.hostField + ": is not the tenant's host; set it to " + variables.ownHost
  {{- else }}
  - refused: >-
      variables.provider != '' && variables.ingressHosts.exists(host, !(host in ['', '*']) &&
      !(host in {{ include "nsregistry.guard.own" $ingress.hosts }}) && !(variables.providerBefore != '' && host in variables.ingressHostsBefore))
    message: >-
      variables.hostField + ": is no host for tenants; use one that the platform lists in tenantGuard.ingress.hosts, or *"
  {{- end }}
  - refused: size(variables.unlisted) > 0
    message: >-
      variables.configField + ".annotations: can lead out of the tenant's routes; use only those that the platform lists in tenantGuard.ingress.annotations"
  - refused: >-
      variables.tls != '' && variables.tls != variables.tlsBefore && !(variables.tls in {{ include "nsregistry.guard.own" $ingress.tlsSecrets }})
    message: >-
      variables.configField + ".tls: names a Secret in Fission's namespace; use one that the platform lists in tenantGuard.ingress.tlsSecrets"
  - refused: >-
      variables.parents.exists(parent, !(parent in variables.parentsBefore) && !(parent in {{ include "nsregistry.guard.own" $parents }}))
    message: >-
      "spec.routeConfig.gateway.parentRefs: is no Gateway for tenants; use one that the platform lists in tenantGuard.ingress.parentRefs, or none"
{{- end }}
