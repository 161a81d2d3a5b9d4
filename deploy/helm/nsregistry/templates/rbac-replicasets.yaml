{{- /* At its start, the registry touches the status of each ReplicaSet that its webhook's absence held up. */}}
{{- if (include "nsregistry.values" . | fromYaml).injection.enabled }}
{{- $install := include "nsregistry.fullname" . }}
{{- $name := print $install "-replicasets" }}
{{- $rules := list
  (dict "apiGroups" (list "apps") "resources" (list "replicasets") "verbs" (list "list"))
  (dict "apiGroups" (list "apps") "resources" (list "replicasets/status") "verbs" (list "patch")) }}
{{- include "nsregistry.grant" (dict "root" . "account" (list .Release.Namespace $install) "name" $name "namespace" .Values.fissionNamespace "rules" $rules) }}
{{- if .Values.admissionPolicy.enabled }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Values.fissionNamespace | quote }}
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], resources: [replicasets/status], operations: [UPDATE]}
  matchConditions:
    - name: written-by-the-registry
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $install }}'
  validations:
    # The right to patch the status covers these fields too.
    - expression: >-
        {{- range list "labels" "annotations" "finalizers" "ownerReferences" }}
        object.metadata.?{{ . }} == oldObject.metadata.?{{ . }} &&
        {{- end }}
        object.metadata.?generateName == oldObject.metadata.?generateName
      message: the registry may change nothing of a ReplicaSet but its status
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
{{- end }}
