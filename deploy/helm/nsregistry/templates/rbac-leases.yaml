{{- /* A component that elects a leader takes the Lease in its own namespace, where Fission's chart grants none. */}}
{{- if include "nsregistry.fissionHas" (list . "leaderElection") }}
{{- $known := (include "nsregistry.fission" . | fromYaml).components }}
{{- range $name, $component := include "nsregistry.components" . | fromYaml }}
  {{- with dig $name "lease" "" $known }}
    {{- $rules := concat (include "nsregistry.leaseRules" . | fromYamlArray) (include "nsregistry.eventRules" . | fromYamlArray) }}
    {{- $role := printf "%s-%s-lease" (include "nsregistry.fullname" $) $name }}
    {{- $namespace := $.Values.fissionNamespace }}
    {{- include "nsregistry.grant" (dict "root" $ "name" $role "namespace" $namespace "account" (list $namespace $component.serviceAccount) "rules" $rules) }}
  {{- end }}
{{- end }}
{{- end }}
