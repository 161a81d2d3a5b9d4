{{- $install := include "nsregistry.fullname" . }}
{{- $secretName := include "nsregistry.tlsSecretName" . }}
{{- $dnsNames := include "nsregistry.dnsNames" . | fromYamlArray }}
{{- $ca := include "nsregistry.caBundle" . }}

{{- if eq .Values.tls.mode "generated" }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secretName }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
type: kubernetes.io/tls
data:
  {{- include "nsregistry.generatedTLS" . | nindent 2 }}

{{- else if eq .Values.tls.mode "certManager" }}
{{- $issuer := .Values.tls.certManager.issuerRef }}
{{- $_ := required "tls.mode=certManager needs tls.certManager.issuerRef.name" $issuer.name }}
{{- if include "nsregistry.selfSigned" . }}
{{- if or $ca (ne .Release.Namespace .Values.fissionNamespace) }}
  {{- fail (printf "%s is a SelfSigned issuer, so each renewal would bring a new CA: use a CA issuer, or install in %s with no tls.ca so that the chart can make one" $issuer.name .Values.fissionNamespace) }}
{{- end }}
---
# A self-signed certificate is its own CA, and changes at each renewal. This one keeps its key, and signs the others.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $install }}-root
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  secretName: {{ $install }}-root
  issuerRef: {{ toJson $issuer }}
  isCA: true
  commonName: {{ $install }} CA
  duration: 87600h0m0s
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $install }}-root
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  ca: {secretName: {{ $install }}-root}
{{- $issuer = dict "kind" "Issuer" "name" (print $install "-root") }}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $install }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  secretName: {{ $secretName }}
  issuerRef: {{ toJson $issuer }}
  dnsNames: {{ toJson $dnsNames }}
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
{{- if not $ca }}
{{- if and (eq ($issuer.kind | default "Issuer") "Issuer") (ne .Release.Namespace .Values.fissionNamespace) }}
  {{- fail (printf "an Issuer in %s cannot hand its CA to components in %s: use a ClusterIssuer, or pass the CA with --set-file tls.ca=ca.crt" .Release.Namespace .Values.fissionNamespace) }}
{{- end }}
---
# Issued only for the ca.crt that comes with it. It names no host, so its key can pose as no server.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $install }}-ca
  namespace: {{ .Values.fissionNamespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  secretName: {{ $install }}-ca
  issuerRef: {{ toJson $issuer }}
  commonName: {{ $install }} CA copy
  usages: [digital signature]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
{{- end }}
{{- end }}

{{- with $ca }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $install }}-ca
  namespace: {{ $.Values.fissionNamespace | quote }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
data:
  ca.crt: |
    {{- trim . | nindent 4 }}
{{- end }}
