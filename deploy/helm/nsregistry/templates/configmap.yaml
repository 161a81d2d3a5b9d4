{{- $install := include "nsregistry.fullname" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $install }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "nsregistry.config" . | nindent 4 }}
