{{- /* From 1.25 a component can elect a leader. It takes the Lease in its own namespace, where Fission's chart grants none. */}}
{{- if semverCompare ">=1.25" (include "nsregistry.fissionVersion" .) }}
{{- $leases := dict
  "buildermgr" "fission-buildermgr" "canaryconfig" "fission-canaryconfig" "executor" "fission-executor" "kafka" "fission-mqtrigger"
  "keda" "fission-mqt-keda-scaler" "kubewatcher" "fission-kubewatcher" "timer" "fission-timer" }}
{{- range $name, $component := include "nsregistry.components" . | fromYaml }}
  {{- with get $leases $name }}
    {{- $rules := concat (include "nsregistry.leaseRules" . | fromYamlArray) (include "nsregistry.eventRules" . | fromYamlArray) }}
    {{- $role := printf "%s-%s-lease" (include "nsregistry.fullname" $) $name }}
    {{- $namespace := $.Values.fissionNamespace }}
    {{- include "nsregistry.grant" (dict "root" $ "name" $role "namespace" $namespace "account" (list $namespace $component.serviceAccount) "rules" $rules) }}
  {{- end }}
{{- end }}
{{- end }}
