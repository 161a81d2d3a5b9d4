{{- if (include "nsregistry.values" . | fromYaml).flowSchema.enabled }}
{{- $install := include "nsregistry.fullname" . }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ $install }}-lease
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  # The level and precedence of the Leases of Kubernetes' own controllers.
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 100
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {namespace: {{ .Release.Namespace | quote }}, name: {{ $install }}}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: [{{ .Release.Namespace | quote }}]
{{- end }}
