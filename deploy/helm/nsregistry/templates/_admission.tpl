{{/*
The validations of the admission policies. An `expression` runs on every write of the registry's, so it
compares with constants and looks nothing up. A request that fails it still passes if the CEL in `or` is true,
or, with `orListed`, if it is for one of the profiles' objects and copies.

A subject's namespace is read through dyn(), because Kubernetes 1.30 type-checks that field under another name.
*/}}

{{/*
Deleting needs only ownership, so that leftovers can always go. An update is judged by the object that it
finds, so that one install can hand a ServiceAccount to another. Takes (list ROOT POLICY).
*/}}
{{- define "nsregistry.validations.owned" -}}
{{- $root := first . }}
{{- $install := include "nsregistry.fullname" $root }}
{{- $made := include "nsregistry.madeCEL" . }}
{{- $isObjects := eq (last .) "objects" }}
{{- $default := "request.resource.resource == 'serviceaccounts' && oldObject.metadata.name == 'default'" -}}
- expression: >-
    request.operation == 'CREATE' ? {{ include "nsregistry.labelledCEL" (list $root "object") }} :
    request.operation == 'UPDATE' && {{ include "nsregistry.labelledCEL" (list $root "oldObject") }} ||
    {{- if $isObjects }}
    {{- $policies := list }}
    {{- range include "nsregistry.profiles" $root | fromYamlArray }}
      {{- range .networkPolicies }}
        {{- $policies = append $policies (print $install "-" .name) }}
      {{- end }}
    {{- end }}
    {{- with uniq $policies }}
    request.operation == 'UPDATE' && request.resource.resource == 'networkpolicies' && oldObject.metadata.name in {{ toJson . }} ||
    {{- end }}
    {{- end }}
    {{ $made }}
  {{- if $isObjects }}
  {{- with include "nsregistry.listedCEL" (dict "root" $root "policy" "objects") }}
  or: {{ printf "request.operation == 'UPDATE' && %s && (%s)" $default . | quote }}
  {{- end }}
  {{- end }}
  message: the registry may only write and delete its own objects
{{- if not (has (last .) (list "bindings" "secrets")) }}
- expression: >-
    request.operation != 'DELETE' || !{{ include "nsregistry.keepsCEL" (last .) }}{{ if $isObjects }} && !({{ $default }}){{ end }}
  message: the registry may not delete an object that may hold data, or the account default
{{- end }}
{{- end }}

{{/* The namespaces that no label makes a tenant, as JSON. */}}
{{- define "nsregistry.protectedNamespaces" -}}
{{- $protected := list "kube-system" "kube-public" "kube-node-lease" .Release.Namespace .Values.fissionNamespace | uniq }}
{{- range concat .Values.staticNamespaces (list .Values.functionNamespace .Values.builderNamespace) }}
  {{- $protected = without $protected . }}
{{- end }}
{{- toJson $protected }}
{{- end }}

{{/* CEL: the request is not a write in a protected namespace. */}}
{{- define "nsregistry.unprotectedCEL" -}}
request.operation == 'DELETE' || !(request.namespace in {{ include "nsregistry.protectedNamespaces" . }})
{{- end }}

{{/* Takes (list ROOT POLICY). */}}
{{- define "nsregistry.validations.provisioned" -}}
{{ include "nsregistry.validations.owned" . }}
- expression: >-
    {{ include "nsregistry.unprotectedCEL" (first .) }}
  message: the registry may not write in a protected namespace, unless the chart's staticNamespaces lists it
{{- end }}

{{- define "nsregistry.validations.objects" -}}
{{ include "nsregistry.validations.provisioned" (list . "objects") }}
- expression: >-
    request.operation != 'CREATE' || request.resource.resource != 'serviceaccounts' ||
    object.metadata.name in ['fission-fetcher', 'fission-builder']
  orListed: true
  message: the registry may only create the ServiceAccounts fission-fetcher and fission-builder, and those of the tenant's profile
{{- end }}

{{/* RBAC's bind limits the role. Only this limits who gets it. Emptying a binding ends access when a finalizer holds it. */}}
{{- define "nsregistry.validations.bindings" -}}
{{- $install := include "nsregistry.fullname" . }}
{{- $accounts := dict }}
{{- range $name, $component := include "nsregistry.components" . | fromYaml }}
  {{- $_ := set $accounts (printf "%s-%s" $install $name) $component.serviceAccount }}
{{- end -}}
{{ include "nsregistry.validations.owned" (list . "bindings") }}
{{- $emptied := "request.operation == 'UPDATE' && (!has(object.subjects) || size(object.subjects) == 0)" }}
- expression: >-
    {{ include "nsregistry.unprotectedCEL" . }} || {{ $emptied }}
  message: the registry may not write in a protected namespace, unless the chart's staticNamespaces lists it
- expression: >-
    request.operation == 'DELETE' || {{ $emptied }} ||
    object.roleRef.kind == 'ClusterRole' && object.roleRef.name == object.metadata.name && has(object.subjects) &&
    object.subjects.all(s, s.kind == 'ServiceAccount' && (
    {{- range $role, $podNamespace := dict "fetcher" .Values.functionNamespace "builder" .Values.builderNamespace }}
    object.roleRef.name == '{{ $install }}-{{ $role }}' ? s.name == 'fission-{{ $role }}' &&
    (dyn(s).?namespace.orValue('') == request.namespace
    {{- with $podNamespace }} || request.namespace == 'default' && dyn(s).?namespace.orValue('') == '{{ . }}'{{ end }}) :
    {{- end }}
    s.name == {{ toJson $accounts }}[?object.roleRef.name].orValue('') &&
    dyn(s).?namespace.orValue('') == '{{ .Values.fissionNamespace }}'))
  orListed: true
  message: the registry may only bind each of its roles, under that role's name, to the account that the chart's values give it, and make the bindings of the tenant's profile
{{- end }}

{{/* Kubernetes fills a Secret of the first type with any account's token, and the registry can read its copies. */}}
{{- define "nsregistry.validations.secrets" -}}
{{ include "nsregistry.validations.provisioned" (list . "secrets") }}
- expression: >-
    request.operation == 'DELETE' || !(object.type in ['kubernetes.io/service-account-token', 'bootstrap.kubernetes.io/token'])
  message: the registry may not write a Secret of a token's type
- expression: >-
    request.operation == 'DELETE'
    {{- with include "nsregistry.tenantSecretName" . }} || object.metadata.name == '{{ . }}' && object.type == 'Opaque'{{ end }}
  orListed: true
  message: the registry may only write the Secret of Fission's internalAuth, and the copies of the tenant's profile
{{- end }}

{{/* CEL: the request marks an object as kept, and changes nothing else. Its profile no longer lists the object by then. */}}
{{- define "nsregistry.onlyKeptCEL" -}}
request.operation == 'UPDATE' &&
    [[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]].all(o,
    o[0].all(key, key == 'metadata' || key in o[1] && o[0][key] == o[1][key]) &&
    o[0].metadata.?annotations.orValue({}).all(key,
    key == 'nsregistry.fission.io/kept' || o[0].metadata.annotations[?key] == o[1].metadata.?annotations[?key])) &&
    {{ include "nsregistry.unchangedCEL" (list "labels" "finalizers" "ownerReferences") }} &&
    object.metadata.?annotations[?'nsregistry.fission.io/kept'] == optional.of('true')
{{- end }}

{{- define "nsregistry.validations.templates" -}}
{{- $kinds := printf "request.resource.resource == 'configmaps' && request.namespace == '%s' && request.name == '%s-kinds'" .Release.Namespace (include "nsregistry.fullname" .) -}}
{{ include "nsregistry.validations.owned" (list . "templates") }}
- expression: >-
    {{ include "nsregistry.unprotectedCEL" . }} || {{ $kinds }}
  message: the registry may not write in a protected namespace, unless the chart's staticNamespaces lists it
- expression: >-
    request.operation == 'DELETE' || {{ $kinds }} ||
    {{ include "nsregistry.onlyKeptCEL" . }}
  orListed: true
  message: the registry may only write the objects and copies of the tenant's profile
{{- end }}

{{- define "nsregistry.validations.new-namespaces" -}}
{{- $ensure := (include "nsregistry.values" . | fromYaml).ensureNamespace }}
{{- $selector := printf "%s,nsregistry.fission.io/created-by=%s" .Values.selector (include "nsregistry.fullname" .) }}
{{- $required := list "kubernetes.io/metadata.name" }}
{{- range include "nsregistry.requirements" $selector | fromJsonArray }}
  {{- if not (or (has .operator (list "NotIn" "DoesNotExist")) (hasKey $ensure.labels .key)) }}
    {{- $required = append $required .key }}
  {{- end }}
{{- end -}}
- expression: object.metadata.name.startsWith('{{ $ensure.prefix }}')
  message: the registry may only create namespaces whose name starts with {{ $ensure.prefix }}
- expression: >-
    {{ include "nsregistry.selectorCEL" (dict "selector" $selector "labels" "object.metadata.labels") }}
  message: the registry may only create namespaces that match the selector and name it as their creator
- expression: >-
    object.metadata.labels.all(key, key in {{ toJson $required }}
    {{- range $key, $listed := $ensure.labels }} || key == {{ toJson $key }} && object.metadata.labels[key] in {{ toJson $listed }}{{ end }})
  message: the registry may only give a new namespace the labels and values that the chart's ensureNamespace.labels lists
{{- end }}

{{/* The policies' matchConstraints by name. They do not overlap, so a request meets one policy. */}}
{{- define "nsregistry.admissionRules" -}}
bindings:
  - {apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [rolebindings], operations: [CREATE, UPDATE, DELETE]}
objects:
  - {apiGroups: [""], apiVersions: [v1], resources: [serviceaccounts, resourcequotas, limitranges], operations: [CREATE, UPDATE, DELETE]}
  - {apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [networkpolicies], operations: [CREATE, UPDATE, DELETE]}
namespaces:
  - {apiGroups: [""], apiVersions: [v1], resources: [namespaces/status], operations: [UPDATE]}
{{- if (include "nsregistry.values" . | fromYaml).ensureNamespace.prefix }}
new-namespaces:
  - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [CREATE]}
{{- end }}
{{- $scopes := include "nsregistry.scopes" . | fromJsonArray }}
{{- $resources := list }}
{{- range $scopes }}
  {{- $resources = append $resources .resource }}
{{- end }}
{{- if has "namespaces" $resources }}
namespace-metadata:
  - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [UPDATE]}
{{- end }}
{{- if has "secrets" $resources }}
secrets:
  - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE, UPDATE, DELETE]}
{{- end }}
{{- if $scopes }}
templates:
  - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE, DELETE]}
  {{- range $scopes }}
  {{- if and (ne .resource "namespaces") (eq (include "nsregistry.policyFor" .) "templates") }}
  {{- /* A CRD's plural may be irregular, and then granted by hand, so its whole group is matched. */}}
  {{- $builtIn := or (not (contains "." .group)) (hasSuffix ".k8s.io" .group) }}
  - {apiGroups: [{{ quote .group }}], apiVersions: ["*"], resources: [{{ ternary .resource "*" $builtIn | quote }}], operations: [CREATE, UPDATE, DELETE]}
  {{- end }}
  {{- end }}
{{- end }}
{{- end }}
