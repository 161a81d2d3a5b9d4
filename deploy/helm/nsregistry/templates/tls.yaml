{{- $secretName := include "nsregistry.tlsSecretName" . }}
{{- $dnsNames := include "nsregistry.dnsNames" . | fromYamlArray }}
{{- $ca := .Values.tls.ca }}

{{- if eq .Values.tls.mode "generated" }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace $secretName).data }}
{{- if not $data }}
  {{- /* The CA's key is not kept, so nothing else can ever be signed with it. localhost is for kubectl port-forward. */}}
  {{- $days := 3650 }}
  {{- $authority := genCAWithKey (printf "%s-ca" .Release.Name) $days (genPrivateKey "ecdsa") }}
  {{- $leaf := genSignedCertWithKey .Release.Name (list "127.0.0.1" "::1") (append $dnsNames "localhost") $days $authority (genPrivateKey "ecdsa") }}
  {{- $data = dict "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key) "ca.crt" (b64enc $authority.Cert) }}
{{- end }}
{{- /* tls.ca is trusted as well, which lets components trust the next CA before a change of mode. */}}
{{- $ca = print (get $data "ca.crt" | b64dec) $ca }}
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
  {{- toYaml $data | nindent 2 }}

{{- else if eq .Values.tls.mode "certManager" }}
{{- $issuer := .Values.tls.certManager.issuerRef }}
{{- $_ := required "tls.mode=certManager needs tls.certManager.issuerRef.name" $issuer.name }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ .Release.Name }}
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
  name: {{ .Release.Name }}-ca
  namespace: {{ .Values.fissionNamespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  secretName: {{ .Release.Name }}-ca
  issuerRef: {{ toJson $issuer }}
  commonName: {{ .Release.Name }} CA copy
  usages: [digital signature]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
{{- end }}

{{- else if not $ca }}
{{- $ca = dig "data" "ca.crt" "" (lookup "v1" "Secret" .Release.Namespace $secretName) | b64dec }}
{{- if not $ca }}
  {{- fail (printf "found no ca.crt in Secret %s/%s: create it first, or pass the CA with --set-file tls.ca=ca.crt" .Release.Namespace $secretName) }}
{{- end }}
{{- end }}

{{- with $ca }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-ca
  namespace: {{ $.Values.fissionNamespace | quote }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
data:
  ca.crt: |
    {{- trim . | nindent 4 }}
{{- end }}
