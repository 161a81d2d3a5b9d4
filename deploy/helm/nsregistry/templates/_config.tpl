{{/* The registry's config file. */}}
{{- define "nsregistry.config" -}}
selector: {{ .Values.selector | quote }}
components:
{{- range $name, $component := include "nsregistry.components" . | fromYaml }}
  - name: {{ $name | quote }}
    serviceAccount: {{ $component.serviceAccount | quote }}
    required: {{ $component.required | default false }}
    stage: {{ dig "stage" 1 $component | int }}
    {{- with $component.podNamespace }}
    podNamespace: {{ . }}
    {{- end }}
{{- else }}
  {{- fail "components: enable at least one" }}
{{- end }}
profiles:
  {{- include "nsregistry.profiles" . | nindent 2 }}
{{- $values := include "nsregistry.values" . | fromYaml }}
{{- with include "nsregistry.tenantSecret" . }}
internalAuth:
  tenantSecret: {{ . }}
  secretName: {{ $values.fission.internalAuth.secretName | quote }}
{{- end }}
{{- if $values.ensureNamespace.prefix }}
ensureNamespace:
  {{- toYaml $values.ensureNamespace | nindent 2 }}
{{- end }}
{{- end }}

{{/*
The user's profiles, then one for everyone else if a switch needs it.
Only the first match applies, so isolation goes into each: a larger quota must
not cost a tenant its network policy.
*/}}
{{- define "nsregistry.profiles" -}}
{{- $profiles := deepCopy .Values.profiles }}
{{- $isolation := include "nsregistry.isolationPolicies" . | fromYamlArray }}
{{- $catchAll := false }}
{{- range $profiles }}
  {{- if not (.selector | default "" | trim) }}{{ $catchAll = .name }}{{ end }}
{{- end }}
{{- if .Values.standardQuota.enabled }}
  {{- if $catchAll }}
    {{- fail (printf "standardQuota would apply to no tenant, because profile %q has no selector and matches first: give it one" $catchAll) }}
  {{- end }}
  {{- $profiles = append $profiles (dict "name" "standard" "quota" "standard") }}
{{- else if and $isolation (not $catchAll) }}
  {{- $profiles = append $profiles (dict "name" "isolated") }}
{{- end }}
{{- $names := list }}
{{- range $profiles }}
  {{- if has .name $names }}
    {{- fail (printf "profiles: two are named %q: rename one (standardQuota adds \"standard\", and tenantIsolation \"isolated\")" .name) }}
  {{- end }}
  {{- $names = append $names .name }}
{{- end }}
{{- if $isolation }}
  {{- range $profiles }}
    {{- $_ := set . "networkPolicies" (concat (.networkPolicies | default list) $isolation) }}
  {{- end }}
{{- end }}
{{- toYaml $profiles }}
{{- end }}

{{/* The policies of tenantIsolation, as a YAML list. Function pods and builder pods have no label in common. */}}
{{- define "nsregistry.isolationPolicies" -}}
{{- $selectors := dict }}
{{- if .Values.tenantIsolation.enabled }}
  {{- $selectors = dict "tenant-isolation" dict }}
{{- else if (include "nsregistry.values" . | fromYaml).tenantIsolation.functions }}
  {{- $selectors = dict
    "function-pods" (dict "matchExpressions" (list (dict "key" "executorType" "operator" "Exists")))
    "builder-pods" (dict "matchLabels" (dict "owner" "buildermgr")) }}
{{- end }}
{{- range $name, $selector := $selectors }}
- name: {{ $name }}
  spec:
    podSelector: {{ toJson $selector }}
    policyTypes: [Ingress]
    ingress:
      - from:
          - podSelector: {}
          - namespaceSelector:
              matchLabels:
                kubernetes.io/metadata.name: {{ $.Values.fissionNamespace | quote }}
{{- else }}
[]
{{- end }}
{{- end }}
