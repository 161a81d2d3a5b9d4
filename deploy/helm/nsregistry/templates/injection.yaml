{{- if (include "nsregistry.values" . | fromYaml).injection.enabled }}
{{- $install := include "nsregistry.fullname" . }}
{{- $ca := include "nsregistry.caBundle" . }}
{{- $accounts := include "nsregistry.injectedAccounts" . | fromYaml | values | sortAlpha }}
{{- if and (eq .Release.Namespace .Values.fissionNamespace) (has $install $accounts) }}
  {{- fail (printf "a component runs as the registry's own ServiceAccount, %s, so the registry's pods would wait for their own webhook: give the component another serviceAccount" $install) }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $install }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
  annotations:
    # AKS would add to the namespaceSelector, and Helm 4 would then fail on the conflict.
    admissions.enforcer/disabled: "true"
  {{- if not $ca }}
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $install }}
  {{- end }}
webhooks:
  - name: inject.nsregistry.fission.io
    admissionReviewVersions: [v1]
    sideEffects: None
    # A component that started without it would see no tenant, and delete their workloads.
    failurePolicy: Fail
    timeoutSeconds: 10
    # A later webhook may replace a list that this one added to, such as a container's variables.
    reinvocationPolicy: IfNeeded
    clientConfig:
      service:
        name: {{ $install }}
        namespace: {{ .Release.Namespace | quote }}
        port: 9443
        path: /inject
      {{- with $ca }}
      caBundle: {{ b64enc . }}
      {{- end }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Values.fissionNamespace | quote }}
    # Every other pod, the registry's own among them, must start while the webhook is down.
    matchConditions:
      - name: runs-as-a-component
        expression: {{ printf "has(object.spec.serviceAccountName) && object.spec.serviceAccountName in %s" (toJson $accounts) | quote }}
{{- end }}
