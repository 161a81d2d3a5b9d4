{{- /* What a tenant's developers need for the commands exec and describe. */}}
{{- $name := include "nsregistry.fullname" . }}
{{- $kinds := include "nsregistry.fissionNames" (list . "kinds") }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-developer
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - {apiGroups: [fission.io], resources: {{ $kinds }}, verbs: [get, list, watch, create, update, patch, delete, deletecollection]}
  # Fission's CLI asks for a new build by setting the status.
  - {apiGroups: [fission.io], resources: [packages/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-developer-view
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [fission.io], resources: {{ $kinds }}, verbs: [get, list, watch]}
{{- $subjects := list }}
{{- range (include "nsregistry.values" . | fromYaml).developers.subjects }}
  {{- $subjects = append $subjects (ternary . (merge (dict "apiGroup" "rbac.authorization.k8s.io") .) (eq .kind "ServiceAccount")) }}
{{- end }}
{{- $routes := (include "nsregistry.guard" . | fromJson).routes }}
{{- /* In both namespaces, so that the commands find it by either. */}}
{{- range $namespace := list .Release.Namespace .Values.fissionNamespace | uniq }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-settings
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
  annotations:
    {{- include "nsregistry.noSubstitution" $ | nindent 4 }}
data:
  fissionNamespace: {{ $.Values.fissionNamespace | quote }}
  functionNamespace: {{ $.Values.functionNamespace | default "" | quote }}
  builderNamespace: {{ $.Values.builderNamespace | default "" | quote }}
  conditionType: {{ $.Values.conditionType | quote }}
  pathPrefix: {{ $routes.pathPrefix | quote }}
  host: {{ $routes.host | quote }}
{{- if $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-developers
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get], resourceNames: [{{ $name }}-settings]}
  {{- if eq $namespace $.Values.fissionNamespace }}
  # The router's public port.
  - {apiGroups: [""], resources: [services/proxy], verbs: [get, create, update, patch, delete], resourceNames: ["router:80"]}
  {{- /* Without a key for each tenant, whoever reaches storagesvc could read every archive. */}}
  {{- if eq (include "nsregistry.tenantSecret" $) "keys" }}
  - {apiGroups: [""], resources: [services/proxy], verbs: [get, create, delete], resourceNames: ["storagesvc:80"]}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-developers
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "nsregistry.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-developers}
subjects:
  {{- toYaml $subjects | nindent 2 }}
{{- end }}
{{- end }}
