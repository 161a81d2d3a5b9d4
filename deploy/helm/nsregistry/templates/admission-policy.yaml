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
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      {{- toYaml $rules | nindent 6 }}
  {{- $validations := include (print "nsregistry.validations." $name) $ }}
  {{- $checks := list }}
  {{- range fromYamlArray $validations }}
    {{- $checks = append $checks (printf "(%s)" .expression) }}
  {{- end }}
  # Only a request that breaks a validation matches. The API server converts the
  # object anew for each further step, and a good request is spared those.
  matchConditions:
    - name: violation-by-the-registry
      expression: >-
        request.userInfo.username == 'system:serviceaccount:{{ $.Release.Namespace }}:{{ $install }}' &&
        !({{ join " && " $checks }})
  validations:
    {{- $validations | nindent 4 }}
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
