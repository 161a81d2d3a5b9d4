apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "nsregistry.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
  annotations:
    {{- include "nsregistry.noSubstitution" . | nindent 4 }}
    {{- with include "nsregistry.retiredScopes" . | fromJsonArray }}
    # For the next upgrade, if these are not pruned by then.
    nsregistry.fission.io/retired-scopes: {{ toJson . | quote }}
    {{- end }}
    # For the command line.
    nsregistry.fission.io/tenant-guard: {{ include "nsregistry.guard" . | quote }}
    nsregistry.fission.io/fission-version: {{ include "nsregistry.fissionVersion" . | quote }}
    {{- if not .Chart.IsRoot }}
    nsregistry.fission.io/subchart: "true"
    {{- end }}
data:
  config.yaml: |
    {{- include "nsregistry.config" . | nindent 4 }}
