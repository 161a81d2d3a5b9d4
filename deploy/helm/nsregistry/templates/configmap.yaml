apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "nsregistry.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
  annotations:
    {{- with include "nsregistry.retiredScopes" . | fromJsonArray }}
    # For the next upgrade, if these are not pruned by then.
    nsregistry.fission.io/retired-scopes: {{ toJson . | quote }}
    {{- end }}
    # For nsregistry doctor.
    nsregistry.fission.io/fission-version: {{ include "nsregistry.fissionVersion" . | quote }}
    {{- if not .Chart.IsRoot }}
    nsregistry.fission.io/subchart: "true"
    {{- end }}
data:
  config.yaml: |
    {{- include "nsregistry.config" . | nindent 4 }}
