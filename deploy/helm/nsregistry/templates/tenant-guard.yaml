{{- $guard := include "nsregistry.guard" . | fromJson }}
{{- if ne $guard.mode "off" }}
{{- $rules := dict }}
{{- range $resource, $fields := .Files.Get "files/guard-fields.yaml" | fromYaml }}
  {{- $parts := list (include "nsregistry.guard.fields" $fields) }}
  {{- if $fields.marksPods }}
    {{- $parts = append $parts (include "nsregistry.guard.metadata" $) }}
  {{- end }}
  {{- $_ := set $rules $resource $parts }}
{{- end }}
{{- range list "functions" "functionversions" "httptriggers" "kuberneteswatchtriggers" "messagequeuetriggers" "pods" "services" }}
  {{- $_ := set $rules . (append (get $rules . | default list) (include (print "nsregistry.guard." .) $)) }}
{{- end }}
{{- $guarded := concat (include "nsregistry.fissionNames" (list . "kinds") | fromJsonArray) (list "pods" "services") }}
{{- range $resource, $_ := $rules }}
  {{- if not (has $resource $guarded) }}
    {{- $_ := unset $rules $resource }}
  {{- end }}
{{- end }}
{{- range $resource, $parts := $rules }}
{{- $variables := list }}
{{- $validations := list }}
{{- range $parts }}
  {{- $part := fromYaml . }}
  {{- $variables = concat $variables ($part.variables | default list) }}
  {{- $validations = concat $validations ($part.validations | default list) }}
{{- end }}
{{- $name := printf "%s-guard-%s" (include "nsregistry.fullname" $) $resource }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
  annotations:
    {{- include "nsregistry.noSubstitution" $ | nindent 4 }}
    {{- if eq $resource "httptriggers" }}
    # For the command line.
    nsregistry.fission.io/path-prefix: {{ $guard.routes.pathPrefix | quote }}
    nsregistry.fission.io/host: {{ $guard.routes.host | quote }}
    {{- end }}
spec:
  failurePolicy: Fail
  matchConstraints:
    # Any other namespace may become a tenant, so nothing can be planted in it beforehand.
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson $.Values.staticNamespaces }}}
    {{- if eq $resource "pods" }}
    objectSelector:
      matchExpressions: [{key: functionUid, operator: Exists}]
    {{- end }}
    resourceRules:
      - {apiGroups: [{{ has $resource (list "pods" "services") | ternary "" "fission.io" | quote }}], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [{{ $resource }}]}
  variables:
    - name: exempt
      expression: {{ and $guard.exempt (include "nsregistry.selectorCEL" (dict "selector" $guard.exempt "labels" "namespaceObject.metadata.labels")) | default "false" | quote }}
    # dyn, because the fields differ between versions of Fission.
    - name: spec
      expression: "dyn(object).?spec.orValue(dyn({}))"
    - name: oldSpec
      expression: "oldObject == null ? dyn({}) : dyn(oldObject).?spec.orValue(dyn({}))"
    {{- with $variables }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  validations:
    {{- range $validations }}
    - expression: {{ printf "variables.exempt || !(%s)" .refused | quote }}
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
  validationActions: [{{ eq $guard.mode "enforce" | ternary "Deny" "Warn" }}]
{{- end }}
{{- end }}
