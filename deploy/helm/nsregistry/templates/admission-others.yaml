{{- /* What others may not do to the registry's objects. */}}
{{- $install := include "nsregistry.fullname" . }}
{{- $registry := printf "request.userInfo.username == 'system:serviceaccount:%s:%s'" .Release.Namespace $install }}
{{- if .Values.admissionPolicy.enabled }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $install }}-bounds
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: {app.kubernetes.io/managed-by: nsregistry, app.kubernetes.io/instance: {{ quote $install }}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [resourcequotas, limitranges], operations: [UPDATE, DELETE]}
      - {apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [networkpolicies], operations: [UPDATE, DELETE]}
  # Administrators, backup tools and Kubernetes' own controllers have their rights in the whole cluster.
  matchConditions:
    - name: by-a-tenant
      expression: >-
        !({{ $registry }}) &&
        !authorizer.group(request.resource.group).resource(request.resource.resource).check('delete').allowed()
  validations:
    - expression: >-
        !{{ include "nsregistry.madeCEL" (list . "objects") }} || {{ include "nsregistry.annotationCEL" "sync" }} == 'once' ||
        {{ include "nsregistry.annotationCEL" "kept" }} != ''
      reason: Forbidden
      message: this object comes from the namespace's profile, and only the platform can change it; give your own another name
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $install }}-created-by
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: {nsregistry.fission.io/created-by: {{ quote $install }}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [namespaces, namespaces/status], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: adds-the-label
      expression: >-
        !({{ $registry }}) &&
        (oldObject == null || oldObject.metadata.?labels[?'nsregistry.fission.io/created-by'].orValue('') != '{{ $install }}')
  # A restore needs to set it. Backup tools run as administrators, who have this right.
  validations:
    - expression: authorizer.group('nsregistry.fission.io').resource('namespaces').check('restore').allowed()
      reason: Forbidden
      message: the label nsregistry.fission.io/created-by marks the namespaces that EnsureNamespace made; remove it
{{- range list "bounds" "created-by" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $install }}-{{ . }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
spec:
  policyName: {{ $install }}-{{ . }}
  validationActions: [Deny]
{{- end }}
{{- end }}
