{{- /* What the command line needs to work from a kubeconfig alone, and the roles to bind people to. */}}
{{- $name := include "nsregistry.fullname" . }}
{{- range $account, $tokens := dict "viewer" (list "viewer") "operator" (list "viewer" "operator") }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-{{ $account }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-cli-{{ $account }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-{{ $account }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-{{ $account }}, namespace: {{ $.Release.Namespace | quote }}}
{{- range $namespace := list $.Release.Namespace $.Values.fissionNamespace | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-cli-{{ $account }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
rules:
  {{- if eq $namespace $.Release.Namespace }}
  - {apiGroups: [apps], resources: [deployments], verbs: [get], resourceNames: [{{ $name }}]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  # A WebSocket needs get. RBAC cannot name these pods, so the policy below does.
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    verbs: [create]
    resourceNames:
      {{- range $tokens }}
      - {{ $name }}-{{ . }}
      {{- end }}
  {{- end }}
  {{- if eq $namespace $.Values.fissionNamespace }}
  - apiGroups: [""]
    resources: [configmaps{{ if eq (include "nsregistry.caKind" $) "secret" }}, secrets{{ end }}]
    verbs: [get]
    resourceNames: [{{ $name }}-ca]
  {{- end }}
{{- end }}
{{- end }}
---
# For onboard, offboard, suspend and resume, which label as the person who runs them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-onboarder
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, create, patch]}
{{- if (include "nsregistry.values" . | fromYaml).ensureNamespace.prefix }}
---
# For a program that calls EnsureNamespace and shows the result.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-console
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
rules:
  - {apiGroups: [nsregistry.fission.io], resources: [namespaces], verbs: [create, get, watch]}
{{- end }}
{{- if .Values.admissionPolicy.enabled }}
{{- /* A Deployment's pods end in a hash and five random characters. Past 63 characters, the hash and its dash are cut. */}}
{{- $random := "[bcdfghjklmnpqrstvwxz2456789]" }}
{{- $pods := printf "^%s-%s{1,10}-%s%s{5}$" $name $random (ternary "?" "" (gt (len $name) 46)) $random }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-port-forward
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/portforward], operations: [CONNECT]}
  matchConditions:
    - name: holds-a-role-of-this-chart
      expression: >-
        authorizer.group('').resource('serviceaccounts').subresource('token')
        .namespace(request.namespace).name('{{ $name }}-viewer').check('create').allowed()
    # The chart's roles grant neither of these. The built-in roles edit and admin grant the second.
    - name: may-not-forward-otherwise
      expression: >-
        !authorizer.group('').resource('pods').subresource('portforward').check('create').allowed() &&
        !authorizer.group('').resource('pods').subresource('portforward').namespace(request.namespace).check('update').allowed()
  validations:
    - expression: request.name.matches('{{ $pods }}')
      reason: Forbidden
      message: >-
        the roles {{ $name }}-cli-viewer and {{ $name }}-cli-operator forward ports only to the registry's pods;
        to reach others, you also need the verb update on pods/portforward
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-port-forward
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}-port-forward
  validationActions: [Deny]
{{- end }}
