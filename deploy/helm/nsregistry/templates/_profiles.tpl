{{/* What the registry's rights and admission rules are derived from: the profiles' objects and copies. */}}

{{/* The profiles' objects, as a JSON list of {profile, group, kind, resource, object}. */}}
{{- define "nsregistry.templates" -}}
{{- /* The registry refuses these too, but only after Helm has granted the rights to them. */}}
{{- $refused := dict
  "would put its data in the values: list a source Secret under copies instead" `^Secret\.$`
  "could grant any right: bind a ClusterRole with a RoleBinding instead" `^Role\.rbac\.authorization\.k8s\.io$`
  "runs pods, which could use any account of the tenant: deploy it with another tool" `^((Pod|ReplicationController)\.|(Deployment|ReplicaSet|StatefulSet|DaemonSet)\.apps|(Cron)?Job\.batch)$`
  "is cluster-scoped: create it once, outside the profile" (print
    `^(Namespace|Node|PersistentVolume|ComponentStatus)\.$|^ClusterRole(Binding)?\.rbac\.authorization\.k8s\.io$|`
    `^(IngressClass|IPAddress|ServiceCIDR)\.networking\.k8s\.io$|^(DeviceClass|ResourceSlice)\.resource\.k8s\.io$|`
    `^\w+\.(admissionregistration|apiextensions|apiregistration|authentication|authorization|certificates|flowcontrol\.apiserver|node|scheduling|storage)\.k8s\.io$`) }}
{{- $templates := list }}
{{- range $i, $profile := .Values.profiles }}
  {{- range $j, $object := $profile.objects }}
    {{- $group := regexFind `^.*/` .apiVersion | trimSuffix "/" }}
    {{- range $why, $pattern := $refused }}
      {{- if regexMatch (print "(?i)" $pattern) (print $object.kind "." $group) }}
        {{- fail (printf "profiles[%d].objects[%d]: a %s %s" $i $j $object.kind $why) }}
      {{- end }}
    {{- end }}
    {{- if not (kindIs "invalid" .status) }}
      {{- fail (printf "profiles[%d].objects[%d].status: belongs to the object's controller: remove it" $i $j) }}
    {{- end }}
    {{- range omit .metadata "name" "labels" "annotations" | keys | sortAlpha }}
      {{- fail (printf "profiles[%d].objects[%d].metadata.%s: a template's metadata takes name, labels and annotations: remove this key" $i $j .) }}
    {{- end }}
    {{- $isBinding := eq (print .kind "." $group) "RoleBinding.rbac.authorization.k8s.io" }}
    {{- range $key, $value := dig "metadata" "annotations" dict . }}
      {{- $at := printf "profiles[%d].objects[%d].metadata.annotations[%s]" $i $j $key }}
      {{- if not (hasPrefix "nsregistry.fission.io/" $key) }}
      {{- else if ne $key "nsregistry.fission.io/prune" }}
        {{- fail (print $at ": is not an annotation that a template can set: the only one is nsregistry.fission.io/prune") }}
      {{- else if not (has $value (list "true" "false")) }}
        {{- fail (print $at `: must be "true" or "false", in quotes`) }}
      {{- else if and $isBinding (eq $value "false") }}
        {{- fail (print $at ": a RoleBinding is never kept, since access must end: remove this annotation") }}
      {{- end }}
    {{- end }}
    {{- if $isBinding }}
      {{- $role := dig "roleRef" "name" "" . | toString }}
      {{- if or (not $role) (contains "${" $role) (not (has (dig "roleRef" "kind" "" .) (list "Role" "ClusterRole"))) }}
        {{- fail (printf "profiles[%d].objects[%d].roleRef: needs a kind, and a name with no variable, since the registry may bind roles only by name" $i $j) }}
      {{- end }}
    {{- end }}
    {{- $resource := include "nsregistry.plural" .kind }}
    {{- $templates = append $templates (dict "profile" $i "group" $group "kind" .kind "resource" $resource "object" .) }}
  {{- end }}
{{- end }}
{{- toJson $templates }}
{{- end }}

{{/* The resource of a kind. Helm may have no cluster to ask, so this follows English, as nearly all CRDs do. */}}
{{- define "nsregistry.plural" -}}
{{- $kind := lower . }}
{{- if eq $kind "endpoints" }}{{ $kind }}
{{- else if regexMatch `(s|x|z|ch|sh)$` $kind }}{{ $kind }}es
{{- else if regexMatch `[^aeiou]y$` $kind }}{{ trimSuffix "y" $kind }}ies
{{- else }}{{ $kind }}s
{{- end }}
{{- end }}

{{/* The names of the profiles' copies by resource, as JSON. */}}
{{- define "nsregistry.copyNames" -}}
{{- $names := dict }}
{{- range $i, $profile := .Values.profiles }}
  {{- range $j, $_ := $profile.copies }}
    {{- if and (eq .kind "Secret") (has .name (list (include "nsregistry.tlsSecretName" $) (print (include "nsregistry.fullname" $) "-root"))) }}
      {{- fail (printf "profiles[%d].copies[%d]: %s holds the registry's private key: copy a ConfigMap with only the CA instead" $i $j .name) }}
    {{- end }}
    {{- $resource := include "nsregistry.plural" .kind }}
    {{- $_ := set $names $resource (append (get $names $resource | default list) .name | uniq) }}
  {{- end }}
{{- end }}
{{- toJson $names }}
{{- end }}

{{/* The name under which Fission's pods look for their internalAuth Secret, if tenants get one. */}}
{{- define "nsregistry.tenantSecretName" -}}
{{- get (dict "keys" "fission-internal-auth-keys" "master" "fission-internal-auth") (include "nsregistry.tenantSecret" .) }}
{{- end }}

{{/* Not empty if the registry provisions more than its built-in kinds. */}}
{{- define "nsregistry.recordsKinds" -}}
{{- include "nsregistry.tenantSecret" . }}
{{- range .Values.profiles }}{{ if or .objects .copies }}true{{ end }}{{ end }}
{{- end }}

{{/* The registry's cluster-wide rules for the features that are on, as a JSON list. */}}
{{- define "nsregistry.featureRules" -}}
{{- $rules := list }}
{{- $named := include "nsregistry.copyNames" . | fromJson }}
{{- with include "nsregistry.tenantSecretName" . }}
  {{- $_ := set $named "secrets" (append ($named.secrets | default list) . | uniq) }}
{{- end }}
{{- range $resource, $names := $named }}
  {{- /* RBAC cannot limit create to a name. The admission policy does. */}}
  {{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list $resource) "verbs" (list "create")) }}
  {{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list $resource) "resourceNames" $names "verbs" (list "get" "list" "watch" "patch" "delete")) }}
{{- end }}
{{- if eq (include "nsregistry.tenantSecret" .) "keys" }}
  {{- /* To see which tenants have a copy of the master, and to prune those made under copyMaster. */}}
  {{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" (list "fission-internal-auth") "verbs" (list "get" "list" "watch" "delete")) }}
{{- end }}
{{- range include "nsregistry.templates" . | fromJsonArray }}
  {{- $rules = append $rules (dict "apiGroups" (list .group) "resources" (list .resource) "verbs" (list "get" "list" "watch" "create" "patch" "delete")) }}
  {{- if eq (print .resource "." .group) "rolebindings.rbac.authorization.k8s.io" }}
    {{- $roles := include "nsregistry.plural" .object.roleRef.kind }}
    {{- $rules = append $rules (dict "apiGroups" (list .group) "resources" (list $roles) "resourceNames" (list .object.roleRef.name) "verbs" (list "bind")) }}
  {{- end }}
{{- end }}
{{- if (include "nsregistry.values" . | fromYaml).ensureNamespace.prefix }}
  {{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "namespaces") "verbs" (list "create")) }}
{{- end }}
{{- toJson (uniq $rules) }}
{{- end }}
