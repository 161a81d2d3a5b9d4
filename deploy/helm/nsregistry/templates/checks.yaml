{{- /* What values.schema.json cannot say, or cannot explain. */}}
{{- $install := include "nsregistry.fullname" . }}
{{- if not (regexMatch "^[a-z]([a-z0-9-]{0,51}[a-z0-9])?$" $install) }}
  {{- fail (printf "the install's name %q also names a Service: start it with a letter, and use at most 53 of a-z, 0-9 and -, or set fullnameOverride" $install) }}
{{- end }}

{{- $_ := include "nsregistry.requirements" .Values.selector }}
{{- $_ := include "nsregistry.listed" . }}
{{- $_ := include "nsregistry.namespaceKeys" . }}

{{- $values := include "nsregistry.values" . | fromYaml }}
{{- $version := $values.fission.version }}
{{- $since := (include "nsregistry.fission" . | fromYaml).since }}
{{- if and $values.injection.enabled (eq $values.injection.mode "sidecar") (not (include "nsregistry.fissionHas" (list . "sidecar"))) }}
  {{- fail (printf "injection.mode=sidecar needs Fission %s, and fission.version is %s: set it to %[1]s if that is what you run, or build Fission with the client and set injection.mode=embedded" $since.sidecar $version) }}
{{- end }}
{{- if and $values.fission.internalAuth.copyMaster (ne (include "nsregistry.tenantSecret" .) "master") }}
  {{- fail (printf "fission.internalAuth.copyMaster is only for Fission from %s and before %s, with fission.internalAuth.enabled: unset it, or correct fission.version" $since.internalAuth $since.tenantKeys) }}
{{- end }}
{{- if and $values.ensureNamespace.labels (not $values.ensureNamespace.prefix) }}
  {{- fail "ensureNamespace.labels is read only with ensureNamespace.prefix: set that too" }}
{{- end }}

{{- range $name, $_ := include "nsregistry.components" . | fromYaml }}
  {{- if or (has $name (list "builder" "console" "fetcher" "fission-webhook" "onboarder" "operator" "provisioning" "storagesvc" "viewer")) (hasSuffix "-watch" $name) }}
    {{- fail (printf "components.%s: that name is reserved: choose another" $name) }}
  {{- end }}
{{- end }}

{{- /* The admission policy is built from the values, and would refuse what these variables ask for. */}}
{{- $owned := dict "FISSION_DEFAULT_NAMESPACE" "staticNamespaces" "FISSION_RESOURCE_NAMESPACES" "staticNamespaces" "FISSION_FUNCTION_NAMESPACE" "functionNamespace" "FISSION_BUILDER_NAMESPACE" "builderNamespace" }}
{{- range .Values.extraEnv }}
  {{- if hasKey $owned .name }}
    {{- fail (printf "extraEnv: set the value %s instead of %s" (get $owned .name) .name) }}
  {{- end }}
{{- end }}

{{- if and .Values.tls.secretName (ne .Values.tls.mode "secret") }}
  {{- fail "tls.secretName is read only with tls.mode=secret: set that too" }}
{{- end }}
{{- if and .Values.tls.certManager.issuerRef (ne .Values.tls.mode "certManager") }}
  {{- fail "tls.certManager is read only with tls.mode=certManager: set that too" }}
{{- end }}
