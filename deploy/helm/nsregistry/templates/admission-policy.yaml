{{- if .Values.admissionPolicy.enabled }}
{{- range $name, $rules := include "nsregistry.admissionRules" . | fromYaml }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      {{- toYaml $rules | nindent 6 }}
  matchConditions:
    - name: registry-account
      expression: request.userInfo.username == 'system:serviceaccount:{{ $.Release.Namespace }}:{{ $.Release.Name }}'
  validations:
    {{- include (print "nsregistry.validations." $name) $ | nindent 4 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
spec:
  policyName: {{ $.Release.Name }}-{{ $name }}
  validationActions: [Deny]
{{- end }}
{{- end }}
