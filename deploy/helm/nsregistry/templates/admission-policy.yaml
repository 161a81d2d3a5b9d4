{{- $install := include "nsregistry.fullname" . }}
{{- if .Values.admissionPolicy.enabled }}
{{- range $name, $rules := include "nsregistry.admissionRules" . | fromYaml }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $install }}-{{ $name }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
  annotations:
    {{- include "nsregistry.noSubstitution" $ | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      {{- uniq $rules | toYaml | nindent 6 }}
  {{- $validations := include (print "nsregistry.validations." $name) $ | fromYamlArray }}
  {{- $listed := include "nsregistry.listedCEL" (dict "root" $ "policy" $name) }}
  {{- $checks := list }}
  {{- range $validations }}
    {{- $checks = append $checks (printf "(%s)" .expression) }}
  {{- end }}
  # A request that passes the constant checks does not match. The API server
  # converts the object anew for each further step, and is spared those.
  matchConditions:
    - name: violation-by-the-registry
      expression: >-
        request.userInfo.username == 'system:serviceaccount:{{ $.Release.Namespace }}:{{ $install }}' &&
        !({{ join " && " $checks }})
  {{- if or $listed (eq $name "namespace-metadata") }}
  variables:
    {{- include "nsregistry.tenantVariables" (list $ (ternary "oldObject" "namespaceObject" (eq $name "namespace-metadata"))) | nindent 4 }}
  {{- end }}
  validations:
    {{- range $validations }}
    - expression: >-
        ({{ .expression }})
        {{- with .or }} ||
        {{ . }}
        {{- end }}
        {{- if and .orListed $listed }} ||
        {{ $listed }}
        {{- end }}
      message: {{ quote .message }}
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $install }}-{{ $name }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
spec:
  policyName: {{ $install }}-{{ $name }}
  validationActions: [Deny]
{{- end }}
{{- end }}
