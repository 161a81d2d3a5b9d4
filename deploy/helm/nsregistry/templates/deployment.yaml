{{- $install := include "nsregistry.fullname" . }}
{{- $values := include "nsregistry.values" . | fromYaml -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $install }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nsregistry.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount | int }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "nsregistry.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "nsregistry.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        # The config file is read once, at start.
        checksum/config: {{ include "nsregistry.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $install }}
      priorityClassName: {{ .Values.priorityClassName | default $install | quote }}
      # A Service named nsregistry would otherwise inject NSREGISTRY_* variables.
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: nsregistry
          image: {{ include "nsregistry.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --name={{ $install }}
            - --namespace={{ .Release.Namespace }}
            - --fission-namespace={{ .Values.fissionNamespace }}
            - --storagesvc-account={{ .Values.storagesvc.serviceAccount }}
            - --condition-type={{ .Values.conditionType }}
            - --config=/etc/nsregistry/config/config.yaml
            - --listen=:9090
            - --http-listen=:8080
            - --tls-cert-file=/etc/nsregistry/tls/tls.crt
            - --tls-key-file=/etc/nsregistry/tls/tls.key
            - --tls-ca-file=/etc/nsregistry/tls/ca.crt
            # Also with one replica: a rollout runs two for a moment.
            - --leader-elect
            - --advertise-address=$(POD_IP)
            - --removal-grace={{ .Values.removal.grace }}
            - --removal-timeout={{ .Values.removal.timeout }}
            - --revoke-delay={{ .Values.removal.revokeDelay }}
            - --removal-strategy={{ .Values.removal.strategy }}
            - --ack-timeout={{ .Values.ackTimeout }}
            - --resync-period={{ .Values.resyncPeriod }}
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
            {{- with .Values.removal.brakeWindow }}
            - --brake-window={{ . }}
            {{- end }}
            {{- range $name, $duration := $values.leaderElection }}
            - --leader-elect-{{ kebabcase $name }}={{ $duration }}
            {{- end }}
            {{- with include "nsregistry.injectionArgs" . }}
            {{- nindent 12 . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: FISSION_RESOURCE_NAMESPACES
              value: {{ join "," .Values.staticNamespaces | quote }}
            {{- with .Values.functionNamespace }}
            - name: FISSION_FUNCTION_NAMESPACE
              value: {{ quote . }}
            {{- end }}
            {{- with .Values.builderNamespace }}
            - name: FISSION_BUILDER_NAMESPACE
              value: {{ quote . }}
            {{- end }}
            {{- range $name, $value := .Values.standardQuota.overrides }}
            - name: {{ $name }}
              value: {{ quote $value }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 9090}
            - {name: http, containerPort: 8080}
            {{- if $values.injection.enabled }}
            - {name: webhook, containerPort: 9443}
            {{- end }}
          # kube-proxy may send new connections here for a moment after the pod is deleted.
          lifecycle:
            preStop: {sleep: {seconds: 3}}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz{{ if $values.injection.enabled }}/webhook{{ end }}, port: http}
            periodSeconds: 1
            timeoutSeconds: 2
            failureThreshold: 10
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/nsregistry/config, readOnly: true}
            - {name: tls, mountPath: /etc/nsregistry/tls, readOnly: true}
      volumes:
        - name: config
          configMap: {name: {{ $install }}}
        - name: tls
          secret: {secretName: {{ include "nsregistry.tlsSecretName" . | quote }}}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- toYaml . | nindent 8 }}
      {{- else }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "nsregistry.selectorLabels" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      {{- range $field := list "affinity" "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
