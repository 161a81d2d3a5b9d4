{{- if not .Values.priorityClassName }}
# system-cluster-critical would do, but GKE allows it only in namespaces with a quota for it.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "nsregistry.fullname" . }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
value: 1000000000
description: The namespace registry, without which no pod of Fission's components can be created.
{{- end }}
