# A component as Fission's chart renders it, with nothing of the registry.
apiVersion: v1
kind: ServiceAccount
metadata: {name: fission-$COMPONENT}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: $COMPONENT}
spec:
  selector:
    matchLabels: {svc: $COMPONENT}
  template:
    metadata:
      labels: {svc: $COMPONENT}
    spec:
      serviceAccountName: fission-$COMPONENT
      securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
      containers:
        - name: $COMPONENT
          image: $IMAGE
          command: $COMMAND
          env:
            - {name: FISSION_RESOURCE_NAMESPACES, value: default}
            - {name: FISSION_TENANCY_MODE, value: static}
          readinessProbe:
            tcpSocket: {port: 8888}
            periodSeconds: 1
