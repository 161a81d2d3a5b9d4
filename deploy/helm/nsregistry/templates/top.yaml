{{- /* The roles to bind those to who run the command top. */}}
{{- $name := printf "%s-top" (include "nsregistry.fullname" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [namespaces, pods, resourcequotas], verbs: [list]}
{{- range $namespace := list .Release.Namespace .Values.fissionNamespace | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get], resourceNames: [{{ include "nsregistry.fullname" $ }}-settings]}
  {{- if eq $namespace $.Values.fissionNamespace }}
  # RBAC cannot name the pods' port or path, so the policy below does.
  - {apiGroups: [""], resources: [pods/proxy], verbs: [get]}
  # This resource exists only so that the policy can tell who holds this role.
  - {apiGroups: [nsregistry.fission.io], resources: [metrics], verbs: [get]}
  {{- end }}
{{- end }}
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
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/proxy], operations: [CONNECT]}
  matchConditions:
    - name: holds-the-role
      expression: authorizer.group('nsregistry.fission.io').resource('metrics').namespace(request.namespace).check('get').allowed()
    # The role grants neither of these. The built-in roles edit and admin grant the second.
    - name: may-not-proxy-otherwise
      expression: >-
        !authorizer.group('').resource('pods').subresource('proxy').check('get').allowed() &&
        !authorizer.group('').resource('pods').subresource('proxy').namespace(request.namespace).check('update').allowed()
  validations:
    - expression: request.name.matches('^(router|executor)-[a-z0-9-]+:8080$') && object.?path.orValue('') == '/metrics'
      reason: Forbidden
      message: >-
        the role {{ $name }} reads only the metrics of Fission's router and executor;
        to reach anything else, you also need the verb update on pods/proxy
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
