{{- /*
Refuses `helm uninstall` while a pod of Fission follows this install. Helm creates the hook first, and stops if
the policy refuses that. Unlike a Job, this needs no pod, and Helm prints the policy's message.

Only Helm itself runs hooks, so nothing is rendered where lookup finds no cluster. A parent chart may
hold Fission too, and both then go together.
*/}}
{{- if and .Chart.IsRoot (lookup "v1" "Namespace" "" "kube-system") }}
{{- $install := include "nsregistry.fullname" . }}
{{- $name := print $install "-uninstall" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
    # Helm gives these to the Secret that records a release which is being uninstalled.
    name: {{ .Release.Name | quote }}
    status: uninstalling
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: Pod}
  matchConstraints:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
    objectSelector:
      matchLabels: {name: {{ .Release.Name | quote }}, status: uninstalling}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}
      # Helm marks the release before it runs the hook, and would upgrade a marked release no more.
      - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [UPDATE]}
  validations:
    - expression: >-
        has(params.metadata.deletionTimestamp) || params.?status.?phase.orValue('') in ['Succeeded', 'Failed'] ||
        !(params.spec.?initContainers.orValue([]) + params.spec.containers).exists(c, c.?env.orValue([]).exists(e,
        e.name == 'NSREGISTRY_ADDRESS' && e.?value.orValue('') == '{{ include "nsregistry.host" . }}:9090'))
      reason: Forbidden
      message: >-
        Fission still gets its tenants from this registry, and would lose them all. Run `nsregistry eject` first,
        or uninstall Fission. To uninstall all the same, add --no-hooks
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
  paramRef:
    namespace: {{ .Values.fissionNamespace | quote }}
    selector: {}
    parameterNotFoundAction: Allow
{{- end }}
