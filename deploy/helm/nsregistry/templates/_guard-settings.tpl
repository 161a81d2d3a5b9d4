{{/* tenantGuard with its defaults, checked, as JSON. `nsregistry audit` and `doctor` read it from the ConfigMap. */}}
{{- define "nsregistry.guard" -}}
{{- $guard := (include "nsregistry.values" . | fromYaml).tenantGuard }}
{{- $own := "${namespace}" }}
{{- $flux := "; if Flux substitutes variables in your values, write $${namespace}" }}
{{- with $guard.routes }}
  {{- if not (regexMatch `^(/|/[\w./~-]*\$\{namespace\}[\w./~-]*)?$` .pathPrefix) }}
    {{- fail (printf "tenantGuard.routes.pathPrefix: %q must be a plain path with ${namespace} once, such as /${namespace}/, or / for no prefix%s" .pathPrefix $flux) }}
  {{- end }}
  {{- if not (regexMatch `^([a-z0-9.-]*\$\{namespace\}[a-z0-9.-]*)?$` .host) }}
    {{- fail (printf "tenantGuard.routes.host: %q must be a lower-case host with ${namespace} once, such as ${namespace}.fn.example.com%s" .host $flux) }}
  {{- end }}
  {{- /* The prefix ends in a slash, so that tenant a does not own /ab. From here on, an empty one means none. */}}
  {{- $prefix := or .pathPrefix .host | empty | ternary (print "/" $own) .pathPrefix | trimSuffix "/" }}
  {{- $_ := set . "pathPrefix" (and $prefix (print $prefix "/")) }}
{{- end }}
{{- /* No namespace has a dot or an underscore in its name, so one tenant's prefix cannot start another's. */}}
{{- if not (regexMatch `^([\w.-]*\$\{namespace\}[._][\w.-]*)?$` $guard.topicPrefix) }}
  {{- fail (printf "tenantGuard.topicPrefix: %q must have ${namespace} once, followed by a dot or an underscore, or be empty for no prefix%s" $guard.topicPrefix $flux) }}
{{- end }}
{{- with $guard.ingress }}
  {{- if and (not .enabled) (or .hosts .annotations .tlsSecrets .parentRefs) }}
    {{- fail "tenantGuard.ingress: its lists are read only with tenantGuard.ingress.enabled=true: set that too" }}
  {{- end }}
{{- end }}
{{- $_ := include "nsregistry.requirements" $guard.exempt }}
{{- toJson $guard }}
{{- end }}

{{/* CEL: a setting of the guard, or each in a list of them, for the request's namespace. */}}
{{- define "nsregistry.guard.own" -}}
{{- if kindIs "string" . -}}
{{ toJson . }}.replace('${namespace}', request.namespace)
{{- else -}}
dyn({{ toJson . }}).map(setting, string(setting).replace('${namespace}', request.namespace))
{{- end }}
{{- end }}
