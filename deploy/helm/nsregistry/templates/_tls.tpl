{{/* The Secret that holds tls.crt, tls.key and ca.crt. Each mode has its own name, so that an upgrade can change modes. */}}
{{- define "nsregistry.tlsSecretName" -}}
{{- if eq .Values.tls.mode "secret" -}}
{{ required "tls.mode=secret needs tls.secretName" .Values.tls.secretName }}
{{- else if eq .Values.tls.mode "certManager" -}}
{{ include "nsregistry.fullname" . }}-issued-tls
{{- else -}}
{{ include "nsregistry.fullname" . }}-tls
{{- end -}}
{{- end }}

{{- define "nsregistry.dnsNames" -}}
- {{ include "nsregistry.host" . }}
- {{ include "nsregistry.host" . }}.{{ .Values.clusterDomain }}
- {{ include "nsregistry.fullname" . }}.{{ .Release.Namespace }}
- {{ include "nsregistry.fullname" . | quote }}
{{- end }}

{{/* The kind of the object <release>-ca in Fission's namespace. cert-manager can only write a Secret. */}}
{{- define "nsregistry.caKind" -}}
{{ if and (eq .Values.tls.mode "certManager") (not .Values.tls.ca) }}secret{{ else }}configMap{{ end }}
{{- end }}

{{/* The data of the Secret in the mode "generated". It is kept in the context, so that every template sees the same. */}}
{{- define "nsregistry.generatedTLS" -}}
{{- if not (hasKey . "generatedTLS") }}
  {{- $install := include "nsregistry.fullname" . }}
  {{- $data := (lookup "v1" "Secret" .Release.Namespace (include "nsregistry.tlsSecretName" .)).data }}
  {{- if not $data }}
    {{- /* The CA's key is not kept, so nothing else can ever be signed with it. localhost is for kubectl port-forward. */}}
    {{- $days := 3650 }}
    {{- $hosts := append (include "nsregistry.dnsNames" . | fromYamlArray) "localhost" }}
    {{- $authority := genCAWithKey (printf "%s-ca" $install) $days (genPrivateKey "ecdsa") }}
    {{- $leaf := genSignedCertWithKey $install (list "127.0.0.1" "::1") $hosts $days $authority (genPrivateKey "ecdsa") }}
    {{- $data = dict "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key) "ca.crt" (b64enc $authority.Cert) }}
  {{- end }}
  {{- $_ := set . "generatedTLS" $data }}
{{- end }}
{{- toYaml .generatedTLS }}
{{- end }}

{{/* The CAs that clients must trust, in PEM. Empty if only cert-manager knows them. */}}
{{- define "nsregistry.caBundle" -}}
{{- if eq .Values.tls.mode "generated" }}
  {{- /* tls.ca is trusted as well, which lets components trust the next CA before a change of mode. */}}
  {{- get (include "nsregistry.generatedTLS" . | fromYaml) "ca.crt" | b64dec }}{{ .Values.tls.ca }}
{{- else if or .Values.tls.ca (eq .Values.tls.mode "certManager") }}
  {{- .Values.tls.ca }}
{{- else }}
  {{- $secretName := include "nsregistry.tlsSecretName" . }}
  {{- $missing := printf "found no ca.crt in Secret %s/%s: create it first, or pass the CA with --set-file tls.ca=ca.crt" .Release.Namespace $secretName }}
  {{- dig "data" "ca.crt" "" (lookup "v1" "Secret" .Release.Namespace $secretName) | b64dec | required $missing }}
{{- end }}
{{- end }}

{{/* Not empty if cert-manager's issuer is a SelfSigned one. */}}
{{- define "nsregistry.selfSigned" -}}
{{- $issuer := .Values.tls.certManager.issuerRef }}
{{- $kind := $issuer.kind | default "Issuer" }}
{{- if .Values.tls.certManager.selfSigned }}true
{{- else if and (eq ($issuer.group | default "cert-manager.io") "cert-manager.io") (.Capabilities.APIVersions.Has (print "cert-manager.io/v1/" $kind)) }}
  {{- $found := lookup "cert-manager.io/v1" $kind (ternary .Release.Namespace "" (eq $kind "Issuer")) $issuer.name }}
  {{- if hasKey ($found.spec | default dict) "selfSigned" }}true{{ end }}
{{- end }}
{{- end }}
