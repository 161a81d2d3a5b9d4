{{- $install := include "nsregistry.fullname" . }}
{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $install }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (include "nsregistry.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      nsregistry.fission.io/install: {{ quote $install }}
  endpoints:
    - port: http
      interval: {{ .interval }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
{{- /* The file is a plain Prometheus rule file for job="nsregistry". A ServiceMonitor's job is the Service's name. */}}
{{- $rules := $.Files.Get "files/alerts.yaml" | replace `job="nsregistry"` (printf `job=%q` $install) | fromYaml }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $install }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (include "nsregistry.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
spec:
  {{- toYaml $rules | nindent 2 }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $install }}-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (include "nsregistry.labels" $ | fromYaml) .labels | toYaml | nindent 4 }}
  annotations:
    {{- include "nsregistry.noSubstitution" $ | nindent 4 }}
data:
  nsregistry.json: |
    {{- $.Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
