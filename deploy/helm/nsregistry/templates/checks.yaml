{{- /* What values.schema.json cannot say, or cannot explain. */}}
{{- if not (regexMatch "^[a-z]([a-z0-9-]*[a-z0-9])?$" .Release.Name) }}
  {{- fail (printf "the release name %q also names a Service: start it with a letter, and use only a-z, 0-9 and -" .Release.Name) }}
{{- end }}

{{- range $name, $_ := include "nsregistry.components" . | fromYaml }}
  {{- if or (has $name (list "builder" "fetcher" "operator" "provisioning" "storagesvc" "viewer")) (hasSuffix "-watch" $name) }}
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
