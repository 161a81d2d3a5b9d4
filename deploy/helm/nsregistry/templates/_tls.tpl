{{/* The Secret that holds tls.crt, tls.key and ca.crt. Each mode has its own name, so that an upgrade can change modes. */}}
{{- define "nsregistry.tlsSecretName" -}}
{{- if eq .Values.tls.mode "secret" -}}
{{ required "tls.mode=secret needs tls.secretName" .Values.tls.secretName }}
{{- else if eq .Values.tls.mode "certManager" -}}
{{ .Release.Name }}-issued-tls
{{- else -}}
{{ .Release.Name }}-tls
{{- end -}}
{{- end }}

{{- define "nsregistry.dnsNames" -}}
- {{ include "nsregistry.host" . }}
- {{ include "nsregistry.host" . }}.{{ .Values.clusterDomain }}
- {{ .Release.Name }}.{{ .Release.Namespace }}
- {{ .Release.Name }}
{{- end }}

{{/* The kind of the object <release>-ca in Fission's namespace. cert-manager can only write a Secret. */}}
{{- define "nsregistry.caKind" -}}
{{ if and (eq .Values.tls.mode "certManager") (not .Values.tls.ca) }}secret{{ else }}configMap{{ end }}
{{- end }}
