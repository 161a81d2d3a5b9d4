{{/* The ServiceAccount of each component to inject, by the component's name, as YAML. */}}
{{- define "nsregistry.injectedAccounts" -}}
{{- $accounts := dict }}
{{- range $name, $component := include "nsregistry.components" . | fromYaml }}
  {{- $_ := set $accounts $name $component.serviceAccount }}
{{- end }}
{{- /* In either mode. Without the sidecar, its pruner deletes the archives of every tenant. */}}
{{- $_ := set $accounts "storagesvc" .Values.storagesvc.serviceAccount }}
{{- toYaml $accounts }}
{{- end }}

{{/* The flags that make serve answer the webhook, as a YAML list. Empty without injection. */}}
{{- define "nsregistry.injectionArgs" -}}
{{- $injection := (include "nsregistry.values" . | fromYaml).injection }}
{{- if $injection.enabled }}
  {{- $components := list }}
  {{- range $name, $account := include "nsregistry.injectedAccounts" . | fromYaml }}
    {{- $components = append $components (printf "%s=%s" $name $account) }}
  {{- end }}
  {{- $flags := dict "mode" $injection.mode "components" (join "," $components) "ca-kind" (include "nsregistry.caKind" .) }}
  {{- $_ := set $flags "image" (include "nsregistry.image" .) }}
  {{- $_ := set $flags "image-pull-policy" .Values.image.pullPolicy }}
  {{- $secrets := list }}
  {{- range .Values.imagePullSecrets }}
    {{- $secrets = append $secrets .name }}
  {{- end }}
  {{- $_ := set $flags "image-pull-secrets" (join "," $secrets) }}
  {{- range $field := list "requests" "limits" }}
    {{- $amounts := list }}
    {{- range $resource, $amount := get $injection.resources $field | default dict }}
      {{- $amounts = append $amounts (printf "%s=%v" $resource $amount) }}
    {{- end }}
    {{- $_ := set $flags $field (join "," $amounts) }}
  {{- end }}
  {{- $args := list "--webhook-listen=:9443" }}
  {{- range $name, $value := $flags }}
    {{- $args = append $args (printf "--inject-%s=%s" $name $value) }}
  {{- end }}
  {{- toYaml $args }}
{{- end }}
{{- end }}
