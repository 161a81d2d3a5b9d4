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
    {{- range $field := list "labels" "annotations" }}
      {{- range $key, $value := get $object.metadata $field | default dict }}
        {{- $at := printf "profiles[%d].objects[%d].metadata.%s[%s]" $i $j $field $key }}
        {{- if not (kindIs "string" $value) }}
          {{- fail (print $at ": must be text: put it in quotes") }}
        {{- else if and (eq $field "labels") (has $key (list "app.kubernetes.io/managed-by" "app.kubernetes.io/instance" "nsregistry.fission.io/tenant")) }}
          {{- fail (print $at ": the registry sets this label to mark its objects: remove it") }}
        {{- end }}
      {{- end }}
    {{- end }}
    {{- $annotations := .metadata.annotations | default dict }}
    {{- range $key, $value := $annotations }}
      {{- $at := printf "profiles[%d].objects[%d].metadata.annotations[%s]" $i $j $key }}
      {{- $isSync := eq $key "nsregistry.fission.io/sync" }}
      {{- if not (hasPrefix "nsregistry.fission.io/" $key) }}
      {{- else if not (or $isSync (eq $key "nsregistry.fission.io/prune")) }}
        {{- fail (print $at ": is not an annotation that a template can set: those are nsregistry.fission.io/prune and nsregistry.fission.io/sync") }}
      {{- else if not (has $value (ternary (list "once") (list "true" "false") $isSync)) }}
        {{- fail (print $at ": must be " (ternary `"once"` `"true" or "false", in quotes` $isSync)) }}
      {{- else if and $isBinding (ne $value "true") }}
        {{- fail (print $at ": a RoleBinding is never kept, since access must end: remove this annotation") }}
      {{- else if and $isSync (eq (get $annotations "nsregistry.fission.io/prune") "true") }}
        {{- fail (print $at ": an object that is created once is always kept: remove nsregistry.fission.io/prune") }}
      {{- else if and $isSync (eq (print $object.kind "/" $object.metadata.name) "ServiceAccount/default") }}
        {{- fail (print $at ": Kubernetes creates the account default itself, so the template would never apply: remove this annotation") }}
      {{- end }}
    {{- end }}
    {{- include "nsregistry.checkVariables" (list (printf "profiles[%d].objects[%d]" $i $j) (toJson .)) }}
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

{{/* Refuses an unknown variable in a text. Takes (list PLACE TEXT). */}}
{{- define "nsregistry.checkVariables" -}}
{{- range regexFindAll `\$\$\{|\$\{[^}"]*\}?` (last .) -1 }}
  {{- if not (regexMatch `^(\$\$\{|\$\{namespace\}|\$\{labels\.([a-z0-9.-]+/)?[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?\})$` .) }}
    {{- fail (printf "%s: %s is not a variable: use ${namespace} or ${labels.KEY}, or write $${ for a literal ${" (first $) .) }}
  {{- end }}
{{- end }}
{{- end }}

{{/* All that a profile puts in a tenant by name: its objects, its copies and the account default. A JSON list, as of nsregistry.templates. */}}
{{- define "nsregistry.listed" -}}
{{- $listed := include "nsregistry.templates" . | fromJsonArray }}
{{- $install := include "nsregistry.fullname" . }}
{{- $private := list (include "nsregistry.tlsSecretName" .) (print $install "-root") }}
{{- $keys := list "fission-internal-auth" "fission-internal-auth-keys" (include "nsregistry.values" . | fromYaml).fission.internalAuth.secretName }}
{{- range $i, $profile := .Values.profiles }}
  {{- $taken := list "ServiceAccount/fission-fetcher" "ServiceAccount/fission-builder" (print "ResourceQuota/" $install) (print "LimitRange/" $install) }}
  {{- range concat (list "fetcher" "builder") (include "nsregistry.components" $ | fromYaml | keys) }}
    {{- $taken = append $taken (printf "RoleBinding/%s-%s" $install .) }}
  {{- end }}
  {{- range $profile.networkPolicies }}
    {{- $taken = append $taken (printf "NetworkPolicy/%s-%s" $install .name) }}
  {{- end }}
  {{- $names := list }}
  {{- range $j, $_ := $profile.copies }}
    {{- $at := printf "profiles[%d].copies[%d]" $i $j }}
    {{- $as := .as | default .name }}
    {{- range $name := ternary (list .name $as) list (eq .kind "Secret") }}
      {{- if has $name $private }}
        {{- fail (printf "%s: %s holds the registry's private key: copy a ConfigMap with only the CA instead" $at $name) }}
      {{- else if has $name $keys }}
        {{- fail (printf "%s: %s is the name of Fission's own keys: choose another" $at $name) }}
      {{- end }}
    {{- end }}
    {{- if and .imagePullSecret (ne .kind "Secret") }}
      {{- fail (print $at ".imagePullSecret: only a Secret can pull images: remove this key") }}
    {{- end }}
    {{- $names = append $names (list $at (print .kind "/" $as)) }}
    {{- $listed = append $listed (dict "profile" $i "group" "" "kind" .kind "object" (dict "metadata" (dict "name" $as))) }}
    {{- if .imagePullSecret }}
      {{- $listed = append $listed (dict "profile" $i "group" "" "kind" "ServiceAccount" "object" (dict "metadata" (dict "name" "default"))) }}
    {{- end }}
  {{- end }}
  {{- range $j, $_ := $profile.objects }}
    {{- $kind := ternary .kind (print .kind "." .apiVersion) (regexMatch `^(v1|(rbac\.authorization|networking)\.k8s\.io/v1)$` .apiVersion) }}
    {{- $names = append $names (list (printf "profiles[%d].objects[%d]" $i $j) (print $kind "/" .metadata.name)) }}
  {{- end }}
  {{- range $names }}
    {{- if has (last .) $taken }}
      {{- fail (printf "%s: the registry already makes %s: choose another name" (first .) (last .)) }}
    {{- end }}
    {{- $taken = append $taken (last .) }}
  {{- end }}
{{- end }}
{{- toJson (uniq $listed) }}
{{- end }}

{{/* The profiles' namespaceLabels and namespaceAnnotations, as a JSON list of {profile, field, key, value}. */}}
{{- define "nsregistry.namespaceKeys" -}}
{{- $selectors := list .Values.selector (include "nsregistry.guard" . | fromJson).exempt }}
{{- range .Values.profiles }}
  {{- $selectors = append $selectors (.selector | default "") }}
{{- end }}
{{- $keys := list }}
{{- range $i, $profile := .Values.profiles }}
  {{- range $field := list "labels" "annotations" }}
    {{- range $key, $value := get $profile (print "namespace" (title $field)) | default dict }}
      {{- $at := printf "profiles[%d].namespace%s[%s]" $i (title $field) $key }}
      {{- include "nsregistry.checkVariables" (list $at $value) }}
      {{- if or (hasPrefix "nsregistry.fission.io/" $key) (eq $key "kubernetes.io/metadata.name") }}
        {{- fail (print $at ": this key is reserved: choose another") }}
      {{- end }}
      {{- if eq $field "labels" }}
        {{- $read := contains (printf "${labels.%s}" $key) (toJson $.Values.profiles) }}
        {{- range $selectors }}
          {{- range include "nsregistry.requirements" . | fromJsonArray }}
            {{- $read = or $read (eq .key $key) }}
          {{- end }}
        {{- end }}
        {{- if $read }}
          {{- fail (print $at ": a selector or a variable reads this label, so the registry could change its own input: set it on the Namespace yourself") }}
        {{- else if not (regexReplaceAll `\$\{[^}]*\}` $value "1" | regexMatch `^([A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?)?$`) }}
          {{- fail (printf "%s: %q is not a label's value: use at most 63 letters, digits, dots, dashes and underscores" $at $value) }}
        {{- end }}
      {{- end }}
      {{- $keys = append $keys (dict "profile" $i "field" $field "key" $key "value" $value) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- toJson $keys }}
{{- end }}

{{/* The name under which Fission's pods look for their internalAuth Secret, if tenants get one. */}}
{{- define "nsregistry.tenantSecretName" -}}
{{- get (dict "keys" "fission-internal-auth-keys" "master" "fission-internal-auth") (include "nsregistry.tenantSecret" .) }}
{{- end }}
