{{- $install := include "nsregistry.fullname" . }}
{{- if .Values.networkPolicy.enabled }}
# Egress stays open: no selector names the API server on every cluster.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $install }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "nsregistry.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 9090, protocol: TCP}]
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ .Values.fissionNamespace | quote }}
        - podSelector:
            matchLabels:
              {{- include "nsregistry.selectorLabels" . | nindent 14 }}
        {{- with .Values.networkPolicy.apiFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- if (include "nsregistry.values" . | fromYaml).injection.enabled }}
    # The API server calls the webhook.
    - ports: [{port: 9443, protocol: TCP}]
    {{- end }}
    - ports: [{port: 8080, protocol: TCP}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
