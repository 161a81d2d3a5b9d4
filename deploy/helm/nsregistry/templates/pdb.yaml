{{- $install := include "nsregistry.fullname" . }}
{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $install }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  # Neither a lone replica nor a broken one may block a node's drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "nsregistry.selectorLabels" . | nindent 6 }}
{{- end }}
