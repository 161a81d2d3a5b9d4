{{- $mode := (include "nsregistry.values" . | fromYaml).tenantGuard.mode }}
{{- $routes := include "nsregistry.guard.routes" . | fromYaml }}
{{- if ne $mode "off" }}
{{- $policies := dict
  "httptriggers" (include "nsregistry.guard.httpTriggers" . | fromYaml)
  "kuberneteswatchtriggers" (include "nsregistry.guard.watchTriggers" . | fromYaml) }}
{{- range $resource, $rules := .Files.Get "files/guard-fields.yaml" | fromYaml }}
  {{- $_ := set $policies $resource (include "nsregistry.guard.fieldValidations" $rules | fromYaml) }}
{{- end }}
{{- /* No label makes a tenant of these, and static namespaces are the platform's own. */}}
{{- $exempt := concat (.Values.staticNamespaces | default (list "default")) (list "kube-system" "kube-public" "kube-node-lease" .Release.Namespace .Values.fissionNamespace) }}
{{- range $resource, $policy := $policies }}
{{- $name := printf "%s-guard-%s" (include "nsregistry.fullname" $) $resource }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
  {{- if eq $resource "httptriggers" }}
  # nsregistry audit reads these.
  annotations:
    nsregistry.fission.io/path-prefix: {{ $routes.pathPrefix | quote }}
    nsregistry.fission.io/host: {{ $routes.host | quote }}
  {{- end }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ uniq $exempt | toJson }}}
    resourceRules:
      - {apiGroups: [fission.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [{{ $resource }}]}
  variables:
    - name: labels
      expression: "has(namespaceObject.metadata.labels) ? namespaceObject.metadata.labels : {}"
    # The condition stays for as long as a tenant is served after its label went.
    - name: tenant
      expression: >-
        {{ include "nsregistry.selectorCEL" (dict "selector" $.Values.selector "labels" "variables.labels") }} ||
        has(namespaceObject.status.conditions) && namespaceObject.status.conditions.exists(c, c.type == {{ quote $.Values.conditionType }})
    # dyn, because the fields differ between versions of Fission.
    - name: spec
      expression: "dyn(object).?spec.orValue(dyn({}))"
    - name: oldSpec
      expression: "oldObject == null ? dyn({}) : dyn(oldObject).?spec.orValue(dyn({}))"
    {{- with $policy.variables }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  validations:
    {{- range $policy.validations }}
    - expression: {{ printf "!variables.tenant || !(%s)" .refused | quote }}
      messageExpression: {{ .message | quote }}
      reason: Forbidden
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [{{ eq $mode "enforce" | ternary "Deny" "Warn" }}]
{{- end }}
{{- end }}
