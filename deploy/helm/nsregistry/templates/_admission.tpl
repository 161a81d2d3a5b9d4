{{/*
The validations of the admission policies. They run on every write of the
registry's, so they compare with constants, take no params and look nothing up.
*/}}

{{/*
For everything that the registry provisions. Deleting needs only ownership, so
that leftovers can always go. An update is judged by the labels it finds, so
that one install can hand a ServiceAccount to another that still needs it.
*/}}
{{- define "nsregistry.validations.provisioned" -}}
{{- $protected := list "kube-system" "kube-public" "kube-node-lease" .Release.Namespace .Values.fissionNamespace | uniq }}
{{- range concat .Values.staticNamespaces (list .Values.functionNamespace .Values.builderNamespace) }}
  {{- $protected = without $protected . }}
{{- end -}}
- expression: >-
    [(request.operation == 'CREATE' ? object : oldObject).metadata.?labels.orValue({})].all(labels,
    labels[?'app.kubernetes.io/managed-by'].orValue('') == 'nsregistry' &&
    labels[?'app.kubernetes.io/instance'].orValue('') == '{{ include "nsregistry.fullname" . }}')
  message: the registry may only write and delete objects that carry its own labels
{{- with $protected }}
- expression: >-
    request.operation == 'DELETE' || !(request.namespace in {{ toJson . }})
  message: the registry may not write in a protected namespace, unless the chart's staticNamespaces lists it
{{- end }}
{{- end }}

{{- define "nsregistry.validations.objects" -}}
{{ include "nsregistry.validations.provisioned" . }}
- expression: >-
    request.operation != 'CREATE' || request.resource.resource != 'serviceaccounts' ||
    object.metadata.name in ['fission-fetcher', 'fission-builder']
  message: the registry may only create the ServiceAccounts fission-fetcher and fission-builder
{{- end }}

{{/* RBAC's bind limits the role. Only this limits who gets it. */}}
{{- define "nsregistry.validations.bindings" -}}
{{- $accounts := dict }}
{{- range $name, $component := include "nsregistry.components" . | fromYaml }}
  {{- $_ := set $accounts (printf "%s-%s" (include "nsregistry.fullname" $) $name) $component.serviceAccount }}
{{- end -}}
{{ include "nsregistry.validations.provisioned" . }}
- expression: >-
    request.operation == 'DELETE' ||
    object.roleRef.kind == 'ClusterRole' && object.roleRef.name == object.metadata.name &&
    object.?subjects.orValue([]).all(s, s.kind == 'ServiceAccount' && (
    {{- range $role, $podNamespace := dict "fetcher" .Values.functionNamespace "builder" .Values.builderNamespace }}
    object.roleRef.name == '{{ include "nsregistry.fullname" $ }}-{{ $role }}' ? s.name == 'fission-{{ $role }}' &&
    (s.?namespace.orValue('') == request.namespace
    {{- with $podNamespace }} || request.namespace == 'default' && s.?namespace.orValue('') == '{{ . }}'{{ end }}) :
    {{- end }}
    s.name == {{ toJson $accounts }}[?object.roleRef.name].orValue('') &&
    s.?namespace.orValue('') == '{{ .Values.fissionNamespace }}'))
  message: the registry may only bind each of its roles, under that role's name, to the account that the chart's values give it
{{- end }}

{{/* The right to patch namespaces/status covers these fields too. The API server itself guards the rest. */}}
{{- define "nsregistry.validations.namespaces" -}}
- expression: >-
    {{- range list "labels" "annotations" "finalizers" "ownerReferences" }}
    object.metadata.?{{ . }} == oldObject.metadata.?{{ . }} &&
    {{- end }}
    object.metadata.?generateName == oldObject.metadata.?generateName
  message: the registry may change nothing of a Namespace but its conditions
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
{{- end }}
