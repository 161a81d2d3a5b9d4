{{- $install := include "nsregistry.fullname" . -}}
# Standbys forward to the leader, so any pod will do.
apiVersion: v1
kind: Service
metadata:
  name: {{ $install }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
    # For the ServiceMonitor. Argo CD overwrites the instance label with its Application's name.
    nsregistry.fission.io/install: {{ quote $install }}
spec:
  selector:
    {{- include "nsregistry.selectorLabels" . | nindent 4 }}
  ports:
    - {name: grpc, port: 9090, targetPort: grpc, appProtocol: tls}
    - {name: http, port: 8080, targetPort: http}
    {{- if (include "nsregistry.values" . | fromYaml).injection.enabled }}
    - {name: webhook, port: 9443, targetPort: webhook}
    {{- end }}
